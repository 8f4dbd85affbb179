//! Enums whose variants have names.

/// Declares an enum from `Variant = "name"` lines, so that its list and its names cannot fall
/// out of step with it.
macro_rules! named {
    ($(#[$meta:meta])* $visibility:vis enum $type:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $name:literal,)+
    }) => {
        $(#[$meta])*
        $visibility enum $type {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $type {
            #[allow(dead_code, reason = "not every such enum is listed")]
            pub const ALL: [Self; Self::NAMES.len()] = [$(Self::$variant),+];
            pub const NAMES: &[&str] = &[$($name),+];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }
    };
}

pub(crate) use named;
