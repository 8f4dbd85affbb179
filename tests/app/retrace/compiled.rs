//! A cubin, loaded as the driver would and about to be launched: all that the interpreter needs,
//! without a GPU.

use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use warpscope::testing::retrace::*;

use crate::support::succeed;

const CODE: u64 = 0x7f00_1000_0000;
pub const INPUT: u64 = 0x7f00_2000_0000;
pub const OUTPUT: u64 = 0x7f00_2010_0000;
const MAPPED: Range<u64> = INPUT..INPUT + (2 << 20);
const SHARED_WINDOW: u64 = 0x7f01_0000_0000;
const LOCAL_WINDOW: u64 = 0x7f00_f000_0000;
const STACK: u64 = 0xff_fdc0;
const SYMBOL_BYTES: usize = 24;

pub struct Compiled {
    architecture: u32,
    image: Arc<[u8]>,
    /// Each with its name.
    functions: Vec<(String, Arc<[Instruction]>)>,
    /// All kernels take the same.
    pub parameters: Vec<u8>,
    pub input: Vec<u8>,
    pub grid: Dim3,
    pub block: Dim3,
}

impl Compiled {
    /// Its kernels are `k0`, `k1` and so on.
    pub fn load(cubin: &Path, architecture: u32) -> Self {
        let bytes = std::fs::read(cubin).unwrap();
        let file = ElfFile64::<LittleEndian>::parse(&*bytes).unwrap();
        let (mut image, mut code, mut places) = (bytes.clone(), Vec::new(), Vec::new());
        let table = file
            .section_by_name(".symtab")
            .unwrap()
            .file_range()
            .unwrap()
            .0 as usize;
        for section in file.sections() {
            let Some(name) = section.name().unwrap().strip_prefix(".text.") else {
                continue;
            };
            let is_inside = |it: &object::read::elf::ElfSymbol64<_>| {
                it.section_index() == Some(section.index()) && it.kind() == SymbolKind::Text
            };
            for symbol in file.symbols().filter(is_inside) {
                let address = CODE + code.len() as u64 + symbol.address();
                image[table + symbol.index().0 * SYMBOL_BYTES + 8..][..8]
                    .copy_from_slice(&address.to_le_bytes());
            }
            let first = code.len() / 16;
            code.extend(section.data().unwrap());
            places.push((name.to_owned(), first..code.len() / 16));
        }
        let raw = cubin.with_extension("raw");
        std::fs::write(&raw, code).unwrap();
        let mut nvdisasm = Command::new("nvdisasm");
        nvdisasm.args([
            "-ndf",
            "-b",
            &format!("SM{architecture}"),
            "-base",
            &CODE.to_string(),
        ]);
        let listing = succeed(nvdisasm.arg(raw));
        let instructions: Vec<_> = listing.lines().filter_map(instruction).collect();
        let functions = places
            .into_iter()
            .map(|(name, range)| (name, instructions[range].into()));
        Self {
            architecture,
            image: image.into(),
            functions: functions.collect(),
            parameters: Vec::new(),
            input: Vec::new(),
            grid: Dim3::new(1, 1, 1),
            block: Dim3::new(1, 1, 1),
        }
    }

    fn bank(&self, kernel: u64, bank: u32) -> Vec<u8> {
        let file = object::File::parse(&*self.image).unwrap();
        let names = [
            format!(".nv.constant{bank}.k{kernel}"),
            format!(".nv.constant{bank}"),
        ];
        let section = names.iter().find_map(|name| file.section_by_name(name));
        let mut bytes = section.map_or(Vec::new(), |it| it.data().unwrap().to_vec());
        bytes.resize(64 << 10, 0);
        let places = match self.architecture {
            ..100 => [0x18, 0x20, 0x28],
            _ => [0x120, 0x2f8, 0x37c],
        };
        for (at, value) in places.into_iter().zip([SHARED_WINDOW, LOCAL_WINDOW, STACK]) {
            if bank == 0 {
                bytes[at..at + 8].copy_from_slice(&value.to_le_bytes());
            }
        }
        bytes
    }
}

fn instruction(line: &str) -> Option<Instruction> {
    let (address, rest) = line.trim().strip_prefix("/*")?.split_once("*/")?;
    Some(Instruction {
        address: u64::from_str_radix(address, 16).ok()?,
        offset: None,
        text: rest.split_once(';')?.0.trim().to_owned(),
        source: None,
    })
}

fn lacking<T>() -> SourceResult<T> {
    Err(SourceError::Unavailable("nothing has run".to_owned()))
}

impl GpuSource for Compiled {
    fn state(&self) -> SourceResult<Arc<GpuState>> {
        let launch = |id| Launch {
            kernel: Kernel {
                id,
                device: 0,
                name: format!("k{id}"),
                grid: self.grid,
                block: self.block,
                status: "Pending".to_owned(),
            },
            cluster: None,
        };
        let gpu = Gpu {
            id: 0,
            name: String::new(),
            architecture: format!("sm_{}", self.architecture),
            sms: 1,
            warps_per_sm: 64,
            lanes_per_warp: 32,
        };
        Ok(Arc::new(GpuState {
            gpus: vec![gpu],
            launches: (0..self.functions.len() as u64).map(launch).collect(),
            ..GpuState::default()
        }))
    }

    fn exceptions(&self) -> SourceResult<Vec<GpuException>> {
        Ok(Vec::new())
    }

    fn layout(&self, kernel: u64) -> SourceResult<KernelLayout> {
        let symbol = format!("k{kernel}");
        let (_, code) = self.functions.iter().find(|it| it.0 == symbol).unwrap();
        let cubin = Cubin::parse(self.image.clone()).unwrap();
        Ok(KernelLayout {
            entry: code[0].address,
            parameters_offset: cubin.parameters_offset(&symbol),
            parameters: cubin.parameters(&symbol),
            symbol,
            ..KernelLayout::default()
        })
    }

    fn read(&self, space: AddressSpace, address: u64, length: usize) -> SourceResult<Vec<u8>> {
        let (bytes, from) = match space {
            AddressSpace::Global if !MAPPED.contains(&address) => {
                return Err(SourceError::NotMapped);
            }
            AddressSpace::Global => (&self.input, address - INPUT),
            AddressSpace::Parameters { .. } => (&self.parameters, address),
            AddressSpace::Constant { kernel, bank } => (&self.bank(kernel, bank), address),
            _ => return lacking(),
        };
        let rest = bytes.iter().copied().skip(from as usize);
        Ok(rest.chain(std::iter::repeat(0)).take(length).collect())
    }

    fn mapped(&self) -> SourceResult<Vec<Range<u64>>> {
        Ok(vec![MAPPED])
    }

    fn code(&self, _: u64, address: u64) -> SourceResult<Arc<[Instruction]>> {
        let mut functions = self.functions.iter().map(|it| &it.1);
        (functions.rfind(|code| code[0].address <= address).cloned()).map_or_else(lacking, Ok)
    }

    fn image(&self, _: u64, _: u64) -> SourceResult<Arc<[u8]>> {
        Ok(self.image.clone())
    }

    fn registers(&self, _: WarpId) -> SourceResult<WarpRegisters> {
        lacking()
    }

    fn stacks(&self, _: &[GpuThread]) -> SourceResult<Vec<Vec<Frame>>> {
        lacking()
    }

    fn lines(&self, _: u64, _: u64) -> SourceResult<Vec<Frame>> {
        lacking()
    }
}
