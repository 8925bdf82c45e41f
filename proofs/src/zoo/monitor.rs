//! The runtime's monitor as a design. The three differ only in their policy.

macro_rules! monitor {
    ($design:ident, $policy:ident, [$($claim:ident),*]) => {
        use pinproof_runtime::sync::Monitor;

        use crate::kit::*;

        #[doc = concat!("`synchronized` under [`Policy::", stringify!($policy), "`].")]
        pub struct $design<P: Platform>(Monitor<P>);

        impl<P: Platform> Lock<P> for $design<P> {
            const CLAIMS: &[Property] = &[$(Property::$claim),*];
            const POLICY: Policy = Policy::$policy;

            fn new() -> Self {
                Self(Monitor::with(Some("monitor")))
            }

            fn lock(&self) {
                self.0.enter();
            }

            fn unlock(&self) {
                self.0.exit().expect("the holder is the owner");
            }
        }
    };
}

pub(super) use monitor;
