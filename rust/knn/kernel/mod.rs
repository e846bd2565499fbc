//! One kernel for each instruction set. They differ in speed only, never in their results.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use super::projection::Product;
use super::scan::Scan;
use crate::cpu::{Family, InstructionSet};

/// Can only be constructed from an `InstructionSet`, so the CPU supports its instructions.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// Whether it sums in 16 bits, and so needs smaller query codes.
    pub has_narrow_sums: bool,
    scan: unsafe fn(&mut Scan),
    multiply: unsafe fn(Product),
}

impl Kernel {
    pub fn new(instruction_set: InstructionSet) -> Self {
        match instruction_set.family() {
            #[cfg(target_arch = "x86_64")]
            Family::Avx512 => avx512::KERNEL,
            #[cfg(target_arch = "x86_64")]
            Family::Avx2 => avx2::KERNEL,
            #[cfg(target_arch = "aarch64")]
            Family::Neon => neon::KERNEL,
            Family::Portable => portable::KERNEL,
        }
    }

    pub fn scan(self, scan: &mut Scan) {
        // SAFETY: the function only needs the CPU features of the `InstructionSet` given to `new`.
        unsafe { (self.scan)(scan) }
    }

    pub fn multiply(self, product: Product) {
        // SAFETY: as in `scan`.
        unsafe { (self.multiply)(product) }
    }
}
