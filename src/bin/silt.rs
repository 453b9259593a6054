/// It asks for huge pages, and frees cheaply across threads. The functions do without, since it
/// also holds tens of megabytes more.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    silt::cli::main()
}
