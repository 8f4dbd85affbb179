//! The exact thread, the address and the reason of a fault in an optimized build.

mod against_host;
mod compiled;
mod dumping;
mod field;
mod history;
mod planted;
mod random;
mod registers;
mod share;

mod gpu {
    #[test]
    #[ignore = "needs a GPU"]
    fn every_known_register_of_random_kernels_is_the_gpus() {
        super::registers::check_on_gpu();
    }

    #[test]
    #[ignore = "needs a GPU, compute-sanitizer, PyTorch and Triton"]
    fn planted_bugs_are_never_blamed_on_the_wrong_thread() {
        super::planted::check_on_gpu();
    }

    #[test]
    #[ignore = "needs a GPU, PyTorch and Triton"]
    fn most_instructions_of_real_kernels_are_modelled() {
        super::share::check_on_gpu();
    }
}
