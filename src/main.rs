fn main() -> std::process::ExitCode {
    rallygate::main()
}
