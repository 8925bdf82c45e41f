//! `synchronized` up to JDK 23. The carrier is the owner, which is sound only because a holder never
//! unmounts. Every waiter keeps its carrier too, so whichever is woken can run.

super::monitor::monitor!(MonitorJdk21, JDK21, [Reentrant, AllPinned, MonitorExcludes, KnowsOwner]);
