fn main() -> std::process::ExitCode {
    steadyiam::main()
}
