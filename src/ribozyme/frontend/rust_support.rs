//! Keeps Rust's failures from ending the process. It is compiled once for each toolchain: see `runtime.languages`.

use std::alloc::Layout;
use std::collections::TryReserveError;
use std::fmt::Arguments;
use std::io::Write;
use std::panic::{self, Location};

extern "C" {
    #[link_name = "rz.panicking"]
    fn panicking(file: *const u8, length: usize, line: u32) -> u32;
    #[link_name = "rz.panicked"]
    fn panicked(message: *const u8) -> !;
    fn abort() -> !;
    fn exit(status: i32) -> !;
    fn __cxa_atexit(function: extern "C" fn(), argument: usize, library: usize) -> i32;
}

extern "C-unwind" {
    fn _Unwind_RaiseException(exception: *mut u8) -> i32;
}

/// False on a thread that the user's code started, whose panics are its own affair.
fn note(place: &Location) -> bool {
    unsafe { panicking(place.file().as_ptr(), place.file().len(), place.line()) != 0 }
}

/// On the stack, since leaving the call drops nothing.
fn text(message: Arguments) -> [u8; 4096] {
    let mut buffer = [0; 4096];
    let _ = (&mut buffer[..4095]).write_fmt(message);
    buffer
}

fn stop(message: Arguments) -> ! {
    unsafe { panicked(text(message).as_ptr()) }
}

#[export_name = "rz.start"]
extern "C" fn start() {
    extern "C" fn flush() {
        let _ = std::io::stdout().flush();
    }
    unsafe { __cxa_atexit(flush, 0, 0) };
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !info.location().is_some_and(note) {
            print(info)
        }
    }));
}

/// Only `catch_unwind` can open a panic, free it, and tell std that this thread has recovered.
#[export_name = "rz.dispose"]
unsafe extern "C" fn dispose(exception: *mut u8) {
    let Err(payload) = panic::catch_unwind(|| _Unwind_RaiseException(exception)) else { abort() };
    let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    let message = text(format_args!("{}", message.unwrap_or("its payload is not a string")));
    drop(payload);
    panicked(message.as_ptr())
}

/// Each takes the place of the function of std whose symbol contains the given path, and which would abort.
macro_rules! stand_ins {
    ($($path:literal ($($parameters:tt)*) $body:expr;)*) => {$(
        const _: () = {
            #[export_name = concat!("rz.for.", $path)]
            unsafe fn stand_in($($parameters)*) -> ! { $body }
        };
    )*};
}

stand_ins! {
    "3std7process5abort" () abort();
    "3std7process4exit" (status: i32) exit(status);
    "4core9panicking14panic_nounwind" (message: &str) stop(format_args!("{message}"));
    "4core9panicking26panic_nounwind_nobacktrace" (message: &str) stop(format_args!("{message}"));
    "4core9panicking18panic_nounwind_fmt" (message: Arguments, _: bool, place: &Location) { note(place); stop(message) };
    "4core9panicking19panic_cannot_unwind" () stop(format_args!("a panic left a function that cannot unwind"));
    "4core9panicking16panic_in_cleanup" () stop(format_args!("a destructor panicked during a panic"));
    "4core9panicking30panic_null_pointer_dereference" () stop(format_args!("a null pointer was dereferenced"));
    "4core9panicking36panic_misaligned_pointer_dereference" () stop(format_args!("a misaligned pointer was dereferenced"));
    "4core9panicking31panic_invalid_enum_construction" () stop(format_args!("an enum was made from an invalid value"));
    "5alloc5alloc18handle_alloc_error" (layout: Layout) stop(format_args!("{} bytes cannot be allocated", layout.size()));
    "11Fallibility9alloc_err" () stop(format_args!("a hash table cannot be allocated"));
    "5alloc7raw_vec12handle_error" (error: TryReserveError) {
        if error == Vec::<u16>::new().try_reserve(usize::MAX).unwrap_err() {
            panic::resume_unwind(Box::new("capacity overflow"))
        }
        stop(format_args!("{error}"))
    };
}
