//! Every property, its numbered attributes, its unit and its meaning.
//!
//! `cudaDeviceProp` changes its layout between releases, and CUDA 13 dropped eight fields. The
//! attributes' numbers never change, and are the same in the runtime and in the driver.

use Unit::{Bytes, BytesPerSecond, Choice, Flag, Hex, Kilohertz, Mask, Of, Plain};

#[derive(Debug)]
pub struct Property {
    pub group: &'static str,
    /// The field of `cudaDeviceProp`, or a name in its style. It is also the key in JSON.
    pub name: &'static str,
    /// One for each element. None where the value comes from another call.
    pub attributes: &'static [u16],
    pub unit: Unit,
    pub meaning: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Plain,
    Of(&'static str),
    Bytes,
    BytesPerSecond,
    Kilohertz,
    Flag,
    Hex,
    Choice(&'static [(i64, &'static str)]),
    /// The names of its bits, lowest first.
    Mask(&'static [&'static str]),
}

impl Property {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROPERTIES.iter().find(|property| property.name == name)
    }
}

/// The attributes in [`PROPERTIES`] are those from 1 to this.
pub const LAST_ATTRIBUTE: u16 = 147;

const THREADS: Unit = Of("threads");
const TEXELS: Unit = Of("texels");
const ELEMENTS: Unit = Of("elements");

macro_rules! properties {
    ($($group:literal { $($name:ident $attributes:tt $unit:expr, $meaning:literal;)* })*) => {
        &[$($(Property {
            group: $group,
            name: stringify!($name),
            attributes: &$attributes,
            unit: $unit,
            meaning: $meaning,
        },)*)*]
    };
}

pub const PROPERTIES: &[Property] = properties! {
    "Identity" {
        name [] Plain, "The product's name.";
        major [75] Plain, "The compute capability's first number: the architecture.";
        minor [76] Plain, "The compute capability's second number: the revision.";
        integrated [18] Flag, "The GPU shares the CPU's chip and memory, as on Jetson.";
        uuid [] Plain, "Names this GPU, or this MIG slice, for good. nvidia-smi shows it after \"GPU-\".";
        luid [] Plain, "The adapter's id under Windows and WSL, for matching it with a graphics API.";
        luidDeviceNodeMask [] Hex, "Which node of a linked Windows adapter this is.";
        isMultiGpuBoard [84] Flag, "Its board carries more than one GPU.";
        multiGpuBoardGroupID [85] Plain, "Equal for the GPUs of one board.";
        pciDomainID [50] Plain, "The domain in its PCI address.";
        pciBusID [33] Plain, "The bus in its PCI address.";
        pciDeviceID [34] Plain, "The slot in its PCI address.";
        gpuPciDeviceID [139] Hex, "The PCI product id, above the vendor id.";
        gpuPciSubsystemID [140] Hex, "The PCI subsystem id, above its vendor's id.";
    }
    "Compute" {
        multiProcessorCount [16] Of("SMs"), "Streaming multiprocessors. Each block runs on one.";
        warpSize [10] THREADS, "Threads that are scheduled together.";
        clockRate [13] Kilohertz, "The SMs' peak clock.";
        maxThreadsPerMultiProcessor [39] THREADS, "The most threads that one SM holds at a time.";
        maxBlocksPerMultiProcessor [106] Of("blocks"), "The most blocks that one SM holds at a time.";
        regsPerMultiprocessor [82] Of("registers"), "32-bit registers that the blocks on one SM divide.";
        sharedMemPerMultiprocessor [81] Bytes, "Shared memory that the blocks on one SM divide.";
        singleToDoublePrecisionPerfRatio [87] Of("to 1"), "How much faster float arithmetic is than double.";
    }
    "Launch limits" {
        maxThreadsPerBlock [1] THREADS, "The largest block. A kernel's registers can lower it.";
        maxThreadsDim [2, 3, 4] THREADS, "The largest block along x, y and z.";
        maxGridSize [5, 6, 7] Of("blocks"), "The largest grid along x, y and z.";
        regsPerBlock [12] Of("registers"), "32-bit registers for all threads of a block together.";
        sharedMemPerBlock [8] Bytes, "Shared memory that a block gets without asking for more.";
        sharedMemPerBlockOptin [97] Bytes, "Shared memory that a block can get through cudaFuncSetAttribute.";
        reservedSharedMemPerBlock [111] Bytes, "Shared memory that the driver adds to every block.";
        cooperativeLaunch [95] Flag, "A whole grid can synchronise.";
        cooperativeMultiDeviceLaunch [96] Flag, "Grids on several GPUs can synchronise. CUDA 13 dropped the call.";
        clusterLaunch [120] Flag, "Blocks can form clusters that reach each other's shared memory.";
    }
    "Memory" {
        totalGlobalMem [] Bytes, "Device memory that CUDA can use.";
        freeMemory [] Bytes, "Device memory that was free when the report was made.";
        usedMemory [] Bytes, "Device memory that all processes held when the report was made.";
        peakMemoryBandwidth [] BytesPerSecond, "The theoretical limit: twice the memory clock times the bus width.";
        memoryClockRate [36] Kilohertz, "The memory's peak clock.";
        memoryBusWidth [37] Of("bits"), "The width of the path to device memory.";
        ECCEnabled [32] Flag, "Memory errors are detected and corrected.";
        totalConstMem [9] Bytes, "Room for __constant__ variables.";
        memPitch [11] Bytes, "The longest row in a pitched copy.";
        l2CacheSize [38] Bytes, "The cache that all SMs share.";
        persistingL2CacheMaxSize [108] Bytes, "How much of L2 can be set aside for persisting data.";
        accessPolicyMaxWindowSize [109] Bytes, "The longest range that one L2 access policy covers.";
        globalL1CacheSupported [79] Flag, "L1 can cache global memory.";
        localL1CacheSupported [80] Flag, "L1 can cache local memory.";
        tensorMapAccessSupported [127] Flag, "Kernels can copy tiles through tensor maps (TMA).";
        memSyncDomainCount [126] Of("domains"), "Groups of kernels whose fences do not wait for each other's writes.";
        genericCompressionSupported [107] Flag, "Allocations can be compressed in hardware.";
        memDecompressAlgorithmMask [136] Mask(&["Deflate", "Snappy", "LZ4"]), "Formats that the decompression engine reads.";
        memDecompressMaximumLength [137] Bytes, "The most that one decompression takes.";
    }
    "Host and unified memory" {
        unifiedAddressing [41] Flag, "Host and device pointers lie in one address space.";
        unifiedFunctionPointers [129] Flag, "A function pointer means the same on every device that has this.";
        managedMemory [83] Flag, "cudaMallocManaged works.";
        concurrentManagedAccess [89] Flag, "The CPU may touch managed memory while a kernel runs. Without this, doing so crashes.";
        directManagedMemAccessFromHost [101] Flag, "The CPU reads managed memory on the GPU without moving it.";
        pageableMemoryAccess [88] Flag, "Kernels can use memory from malloc as it is.";
        pageableMemoryAccessUsesHostPageTables [100] Flag, "Kernels reach memory from malloc through the CPU's own page tables.";
        hostNativeAtomicSupported [86] Flag, "Atomics work across the link between CPU and GPU.";
        onlyPartialHostNativeAtomicSupported [147] Flag, "Only some atomics work across the link between CPU and GPU.";
        canMapHostMemory [19] Flag, "Kernels can use pinned host memory in place.";
        hostRegisterSupported [99] Flag, "cudaHostRegister can pin existing host memory.";
        hostRegisterReadOnlySupported [113] Flag, "Host memory can be registered as read-only.";
        canUseHostPointerForRegisteredMem [91] Flag, "Registered memory has the same address on host and device.";
        deviceNumaConfig [130] Choice(&[(0, "not a NUMA node"), (1, "a NUMA node")]), "Whether the system sees device memory as a NUMA node.";
        deviceNumaId [131] Plain, "The NUMA node of device memory, or -1.";
        hostNumaId [134] Plain, "The nearest NUMA node of the host, or -1.";
    }
    "Allocation and sharing" {
        memoryPoolsSupported [115] Flag, "cudaMallocAsync and memory pools work.";
        memoryPoolSupportedHandleTypes [119] Mask(&["file descriptor", "Win32", "Win32 KMT", "fabric"]), "Handles through which another process can use a pool.";
        hostMemoryPoolsSupported [144] Flag, "A pool can lie in host memory.";
        hostNumaMemoryPoolsSupported [142] Flag, "A pool can lie on a chosen NUMA node of the host.";
        virtualMemoryManagementSupported [102] Flag, "Addresses can be reserved and mapped apart, with cuMemMap.";
        hostVirtualMemoryManagementSupported [145] Flag, "cuMemMap can map host memory.";
        hostNumaVirtualMemoryManagementSupported [141] Flag, "cuMemMap can map the memory of a chosen NUMA node of the host.";
        handleTypePosixFileDescriptorSupported [103] Flag, "Memory can be exported as a file descriptor.";
        handleTypeWin32HandleSupported [104] Flag, "Memory can be exported as a Windows NT handle.";
        handleTypeWin32KmtHandleSupported [105] Flag, "Memory can be exported as a Windows KMT handle.";
        handleTypeFabricSupported [128] Flag, "Memory can be exported to other nodes of an NVLink fabric.";
        hostNumaMultinodeIpcSupported [143] Flag, "Host NUMA memory can be shared with other nodes.";
        multicastSupported [132] Flag, "An NVSwitch can broadcast and reduce across GPUs.";
        ipcEventSupported [125] Flag, "Another process can wait for an event.";
        dmaBufSupported [124] Flag, "Device memory can be exported as a Linux dma-buf.";
        hostAllocDmaBufSupported [146] Flag, "Pinned host memory can be exported as a dma-buf.";
        gpuDirectRDMASupported [116] Flag, "Other PCI devices, such as network cards, can reach device memory.";
        gpuDirectRDMAWithCudaVMMSupported [110] Flag, "Other PCI devices can reach memory from cuMemCreate.";
        gpuDirectRDMAFlushWritesOptions [117] Mask(&["from the host", "in a stream"]), "Ways to make other PCI devices' writes visible.";
        gpuDirectRDMAWritesOrdering [118] Choice(&[(0, "nobody"), (100, "this GPU"), (200, "every GPU")]), "Who sees other PCI devices' writes in order without a flush.";
        canFlushRemoteWrites [98] Flag, "A stream can flush writes that came from other devices.";
        timelineSemaphoreInteropSupported [114] Flag, "Timeline semaphores of Vulkan and others can be imported.";
        d3d12CigSupported [135] Flag, "CUDA can run inside a Direct3D 12 context.";
        vulkanCigSupported [138] Flag, "CUDA can run inside a Vulkan context.";
    }
    "Scheduling" {
        computeMode [20] Choice(&[(0, "shared"), (1, "exclusive to one thread"), (2, "prohibited"), (3, "exclusive to one process")]), "Who may use the GPU. nvidia-smi -c sets it.";
        kernelExecTimeoutEnabled [17] Flag, "A display watchdog ends long kernels. It also prevents attaching.";
        computePreemptionSupported [90] Flag, "A kernel can be suspended at any instruction, so the GPU can be debugged while it drives a display.";
        concurrentKernels [31] Flag, "Kernels of different streams can run at once.";
        deviceOverlap [15] Flag, "A copy can run beside a kernel. asyncEngineCount says more.";
        asyncEngineCount [40] Of("engines"), "Copies that can run beside kernels.";
        streamPrioritiesSupported [78] Flag, "Streams can have priorities.";
        mpsEnabled [133] Flag, "Processes share the GPU through MPS. Its clients cannot be attached to.";
        tccDriver [35] Flag, "Windows runs it with the compute-only driver.";
        canUse64BitStreamMemOps [122] Flag, "A stream can write, or wait for, a 64-bit value.";
        canUseStreamWaitValueNor [123] Flag, "A stream can wait for a NOR condition on a value.";
        canUseStreamMemOpsV1 [92] Flag, "The retired first version of stream memory operations works.";
        canUse64BitStreamMemOpsV1 [93] Flag, "The retired stream memory operations handle 64-bit values.";
        canUseStreamWaitValueNorV1 [94] Flag, "The retired stream memory operations have the NOR condition.";
    }
    "Textures" {
        textureAlignment [14] Bytes, "A texture's address must be a multiple of this.";
        texturePitchAlignment [51] Bytes, "A pitched texture's row must be a multiple of this.";
        maxTexture1D [21] TEXELS, "The longest 1D texture in an array.";
        maxTexture1DMipmap [77] TEXELS, "The longest 1D texture with mipmaps.";
        maxTexture1DLinear [69] TEXELS, "The longest 1D texture in linear memory.";
        maxTexture1DLayered [42, 43] Plain, "The largest layered 1D texture: width, layers.";
        maxTexture2D [22, 23] TEXELS, "The largest 2D texture in an array.";
        maxTexture2DMipmap [73, 74] TEXELS, "The largest 2D texture with mipmaps.";
        maxTexture2DLinear [70, 71, 72] Plain, "The largest 2D texture in pitched memory: width, height, pitch in bytes.";
        maxTexture2DGather [45, 46] TEXELS, "The largest 2D texture that allows gathers.";
        canTex2DGather [44] Flag, "2D textures allow gathers.";
        maxTexture2DLayered [27, 28, 29] Plain, "The largest layered 2D texture: width, height, layers.";
        maxTexture3D [24, 25, 26] TEXELS, "The largest 3D texture.";
        maxTexture3DAlt [47, 48, 49] TEXELS, "A second shape that a 3D texture may fit instead.";
        maxTextureCubemap [52] TEXELS, "The longest edge of a cubemap texture.";
        maxTextureCubemapLayered [53, 54] Plain, "The largest layered cubemap texture: edge, layers.";
        sparseCudaArraySupported [112] Flag, "An array can have memory behind only some of its tiles.";
        deferredMappingCudaArraySupported [121] Flag, "An array can get its memory after it is created.";
    }
    "Surfaces" {
        surfaceAlignment [30] Bytes, "A surface's address must be a multiple of this.";
        maxSurface1D [55] ELEMENTS, "The longest 1D surface.";
        maxSurface1DLayered [61, 62] Plain, "The largest layered 1D surface: width, layers.";
        maxSurface2D [56, 57] ELEMENTS, "The largest 2D surface.";
        maxSurface2DLayered [63, 64, 65] Plain, "The largest layered 2D surface: width, height, layers.";
        maxSurface3D [58, 59, 60] ELEMENTS, "The largest 3D surface.";
        maxSurfaceCubemap [66] ELEMENTS, "The longest edge of a cubemap surface.";
        maxSurfaceCubemapLayered [67, 68] Plain, "The largest layered cubemap surface: edge, layers.";
    }
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_attribute_belongs_to_exactly_one_property() {
        let numbers = PROPERTIES.iter().flat_map(|property| property.attributes);
        let mut numbers: Vec<u16> = numbers.copied().collect();
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(1..=LAST_ATTRIBUTE));
    }
}
