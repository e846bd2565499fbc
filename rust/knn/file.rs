//! The index file: a header, the four arrays in their memory layout, and a CRC-32 of both.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, cast_slice};
use memmap2::{Mmap, MmapMut};

use super::codes::Codes;
use super::exact::MAX_VALUE;
use super::quantized::{self, Group, PANEL_ROWS, PanelHeader};
use super::store::Store;
use super::{Index, Metric};
use crate::cpu::find_max_magnitude;

const MAGIC: [u8; 16] = *b"tweetsent index\n";
const VERSION: u32 = 1;
const _: () = assert!(cfg!(target_endian = "little"), "files are little-endian");

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("it is not a tweetsent index.")]
    NotAnIndex,
    #[error(
        "it has format version {0}, and this release reads up to {VERSION}. Upgrade tweetsent."
    )]
    UnsupportedVersion(u32),
    #[error("it is {0}. Copy it again from its source, or rebuild the index.")]
    Corrupt(&'static str),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// 64 bytes, which keeps the groups after it aligned.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 16],
    version: u32,
    metric: u32,
    dimensions: u32,
    row_count: u32,
    center_row_count: u32,
    reserved: [u32; 7],
}

impl Index {
    #[expect(clippy::cast_possible_truncation, reason = "all fit 32 bits")]
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let header = Header {
            magic: MAGIC,
            version: VERSION,
            metric: self.metric as u32,
            dimensions: self.dimensions() as u32,
            row_count: self.row_count() as u32,
            center_row_count: self.center_row_count as u32,
            reserved: [0; 7],
        };
        let mut checksum = crc32fast::Hasher::new();
        for section in [
            bytemuck::bytes_of(&header),
            cast_slice(&self.codes.groups),
            cast_slice(&self.vectors),
            cast_slice(&self.codes.headers),
            cast_slice(&self.codes.encoder.center),
        ] {
            checksum.update(section);
            out.write_all(section)?;
        }
        out.write_all(&checksum.finalize().to_le_bytes())
    }

    pub fn open(path: &Path) -> Result<Self, FileError> {
        let file = File::open(path)?;
        // Windows cannot replace a file that is mapped, so saving over it would fail.
        if cfg!(windows) {
            let byte_count = usize::try_from(file.metadata()?.len()).map_err(io::Error::other)?;
            return Self::from_reader(file, byte_count);
        }
        // SAFETY: the file must not change while it is mapped. `Index.save` replaces a file by
        // renaming, which does not modify the mapped one, and the docs ask the same of users.
        Self::from_map(unsafe { Mmap::map(&file) }?)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FileError> {
        Self::from_reader(bytes, bytes.len())
    }

    fn from_reader(mut reader: impl Read, byte_count: usize) -> Result<Self, FileError> {
        let mut map = MmapMut::map_anon(byte_count)?;
        reader.read_exact(&mut map)?;
        Self::from_map(map.make_read_only()?)
    }

    fn from_map(map: Mmap) -> Result<Self, FileError> {
        if !MAGIC.starts_with(&map[..map.len().min(MAGIC.len())]) {
            return Err(FileError::NotAnIndex);
        }
        let mut end = size_of::<Header>();
        let header = map.get(..end).ok_or(FileError::Corrupt("truncated"))?;
        let header: Header = bytemuck::pod_read_unaligned(header);
        if header.version > VERSION {
            return Err(FileError::UnsupportedVersion(header.version));
        }
        let (dimensions, row_count) = (header.dimensions as usize, header.row_count as usize);
        let empty = (Metric::ALL.get(header.metric as usize))
            .and_then(|&metric| Self::new(dimensions, metric).ok())
            .ok_or(FileError::Corrupt("corrupt"))?;
        let [groups, vectors, headers, center, checksum] = [
            row_count.div_ceil(PANEL_ROWS)
                * quantized::count_groups(dimensions)
                * size_of::<Group>(),
            row_count * dimensions * size_of::<f32>(),
            row_count.div_ceil(PANEL_ROWS) * size_of::<PanelHeader>(),
            dimensions * size_of::<f32>(),
            size_of::<u32>(),
        ]
        .map(|size| {
            end += size;
            end - size..end
        });
        if map.len() < end {
            return Err(FileError::Corrupt("truncated"));
        }
        if map[checksum.start..] != crc32fast::hash(&map[..checksum.start]).to_le_bytes() {
            return Err(FileError::Corrupt("corrupt"));
        }
        // The kernels' sums rely on this. Rounding can take the center slightly past the limit.
        let is_in_range = |section: &Range<usize>| {
            find_max_magnitude(cast_slice(&map[section.clone()])) < 2.0 * MAX_VALUE
        };
        if !(is_in_range(&vectors) && is_in_range(&center)) {
            return Err(FileError::Corrupt("corrupt"));
        }
        let map = Arc::new(map);
        Ok(Self {
            vectors: Store::from_map(&map, vectors),
            codes: Codes {
                headers: Store::from_map(&map, headers),
                groups: Store::from_map(&map, groups),
                ..Codes::new(empty.metric, cast_slice(&map[center]).to_vec(), None)
            },
            center_row_count: header.center_row_count as usize,
            ..empty
        })
    }
}
