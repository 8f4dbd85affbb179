fn main() -> std::process::ExitCode {
    warpscope::run()
}
