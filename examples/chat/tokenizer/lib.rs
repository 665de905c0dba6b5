//! The functions of tokenizer.h, over Hugging Face's library, which has no C interface of its own.

use std::ffi::{CStr, c_char};
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Override};

pub struct Tokenizer {
    library: tokenizers::Tokenizer,
    stream: DecodeStream,
    text: String, // what the last call gave C
}

fn reported<T>(work: impl FnOnce() -> tokenizers::Result<T>) -> Option<T> {
    work()
        .inspect_err(|error| eprintln!("tokenizer: {error}"))
        .ok()
}

fn new_stream(library: &tokenizers::Tokenizer) -> DecodeStream {
    library.decode_stream(Vec::new(), DecodeOptions::default())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tokenizer_open(path: *const c_char) -> Option<Box<Tokenizer>> {
    let path = unsafe { CStr::from_ptr(path) };
    let library = reported(|| tokenizers::from_file(path.to_str()?))?;
    let stream = new_stream(&library);
    Some(Box::new(Tokenizer {
        library,
        stream,
        text: String::new(),
    }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tokenizer_encode(
    tokenizer: &Tokenizer,
    line: *const u8,
    size: usize,
    tokens: *mut i64,
    room: usize,
) -> isize {
    let line = unsafe { std::slice::from_raw_parts(line, size) };
    let plain = EncodeOptions::no_specials().with_encode_special_tokens(true);
    let plain = plain
        .with_padding(Override::Off)
        .with_truncation(Override::Off);
    let encodings = reported(|| {
        let text = str::from_utf8(line)?.trim_start_matches('\u{feff}').trim();
        tokenizer.library.encode(text, &plain).wait()
    });
    let Some(encodings) = encodings else {
        return -1;
    };
    for (i, &id) in encodings[0].ids().iter().take(room).enumerate() {
        unsafe { tokens.add(i).write(id.into()) };
    }
    encodings[0].ids().len() as isize
}

#[unsafe(no_mangle)]
extern "C" fn tokenizer_restart(tokenizer: &mut Tokenizer) {
    tokenizer.stream = new_stream(&tokenizer.library);
}

#[unsafe(no_mangle)]
extern "C" fn tokenizer_step(tokenizer: &mut Tokenizer, token: u32, size: &mut usize) -> *const u8 {
    tokenizer.text = reported(|| tokenizer.stream.step(&[token]))
        .flatten()
        .unwrap_or_default();
    *size = tokenizer.text.len();
    tokenizer.text.as_ptr()
}
