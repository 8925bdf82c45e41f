//! The monitor that no JDK could ship: the holder unmounts, but its carrier stays the owner. It is
//! why `synchronized` had to pin.

super::monitor::monitor!(MonitorNaive, NAIVE, [Reentrant, MonitorExcludes, KnowsOwner, FreesCarriers]);
