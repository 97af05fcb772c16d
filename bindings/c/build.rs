//! Names the shared library, so that a program which links it does not record the path that it had then.

fn main() {
    if matches!(std::env::var("CARGO_CFG_TARGET_OS").as_deref(), Ok("android" | "linux")) {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libgcs_cap.so");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
