//! `synchronized` since JEP 491. The virtual thread is the owner, so it can unmount inside. A pinned
//! waiter looks again by itself, in case the thread that was woken has no carrier.

super::monitor::monitor!(MonitorJdk25, JDK25, [Reentrant, AllPinned, MonitorExcludes, KnowsOwner, FreesCarriers]);
