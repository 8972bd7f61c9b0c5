//! Writers that move a bundle of any size through a few megabytes of memory.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::panic;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use compressed_bundle::{Hash, Hasher};
use offkit::fs::InputFile;

/// Small enough to stay in the processor's cache between being filled, written and hashed.
pub(super) const CHUNK: usize = 256 << 10;

/// An output file whose errors name it, since they come up among those of the input.
#[derive(Debug)]
pub(super) struct Sink<'a> {
    file: &'a File,
    name: &'a str,
}

impl<'a> Sink<'a> {
    pub(super) fn new(file: &'a File, name: &'a str) -> Self {
        Self { file, name }
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Sink<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

/// Passes bytes on to `out`, and then lets go of the pages of `inputs` that held them.
#[derive(Debug)]
pub(super) struct Releasing<'a, W> {
    pub(super) inputs: &'a [InputFile],
    pub(super) out: W,
}

impl<W: Write> Write for Releasing<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = &bytes[..bytes.len().min(8 << 20)];
        self.out.write_all(part)?;
        self.inputs.iter().for_each(|input| input.release(part));
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Hashes chunks on a thread of its own, because MD5 takes longer than zstd does.
#[derive(Debug)]
pub(super) struct HashThread {
    queue: SyncSender<Vec<u8>>,
    used: Receiver<Vec<u8>>,
    thread: JoinHandle<Hash>,
}

impl HashThread {
    pub(super) fn start() -> io::Result<Self> {
        // A deep queue keeps the hash going through stretches that are slow to compress.
        let (queue, chunks) = mpsc::sync_channel::<Vec<u8>>(64);
        let (give_back, used) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            let mut hasher = Hasher::new();
            for chunk in chunks {
                hasher.update(&chunk);
                // Nobody waits for the buffer if the other side has failed.
                let _ = give_back.send(chunk);
            }
            hasher.finish()
        })?;
        Ok(Self { queue, used, thread })
    }

    /// A buffer to fill and [`push`](Self::push), with any length and contents.
    pub(super) fn buffer(&self) -> Vec<u8> {
        self.used.try_recv().unwrap_or_default()
    }

    pub(super) fn push(&self, chunk: Vec<u8>) {
        // The thread can only be gone through a panic, which `finish` passes on.
        let _ = self.queue.send(chunk);
    }

    pub(super) fn finish(self) -> Hash {
        drop(self.queue);
        self.thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

/// Passes bytes on to `out`, and a copy of them to `hash`.
#[derive(Debug)]
pub(super) struct Hashing<'a, W> {
    pub(super) hash: &'a HashThread,
    pub(super) out: W,
}

impl<W: Write> Write for Hashing<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = &bytes[..bytes.len().min(CHUNK)];
        let mut copy = self.hash.buffer();
        part.clone_into(&mut copy);
        self.hash.push(copy);
        self.out.write_all(part)?;
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
