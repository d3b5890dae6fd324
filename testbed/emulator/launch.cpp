// Modules and launches. The code for NAME.fatbin is NAME.so, beside it in the folder that emulator.sh makes.
#include <link.h>

#include <filesystem>
#include <fstream>

#include "driver.h"

struct CUmod_st {
  CUcontext context;
  void* library;
  std::map<std::string, CUfunction> functions = {};
};

static const char* lasting(const std::string& text) { return strdup(text.c_str()); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context([&] {
    dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);  // for the kernels to find block.h's functions
    for (std::filesystem::path path : std::filesystem::directory_iterator(getenv("RIDGELINE_EMULATOR"))) {
      if (path.extension() != ".fatbin") continue;
      std::ifstream file(path);
      const std::string bytes(std::istreambuf_iterator<char>(file), {});
      if (!std::equal(bytes.begin(), bytes.end(), static_cast<const char*>(image), std::equal_to())) continue;
      void* const library = dlopen(path.replace_extension(".so").c_str(), RTLD_NOW);
      require(library, CUDA_ERROR_NO_BINARY_FOR_GPU, lasting(path.stem().string() + ".cu is not built for the emulator, which has no tensor cores"));
      *module = adopt(new CUmod_st{current, library});
      return;
    }
    require(false, CUDA_ERROR_INVALID_IMAGE, "the program was built from other kernels than the emulator");
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context([&] {
    const auto* kernel = static_cast<const emulator::Kernel*>(dlsym(valid(module)->library, (std::string("kernel_") + name).c_str()));
    require(kernel, CUDA_ERROR_NOT_FOUND, "the module has no such kernel");
    if (!module->functions.contains(name)) module->functions[name] = adopt(new CUfunc_st{module->context, module->library, kernel});
    *function = module->functions[name];
  });
}

CUresult cuModuleUnload(CUmodule module) { return call([&] { retire(module); }); }

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return in_context([&] {
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return;
    require(unsigned(value) <= kSharedPerSM, CUDA_ERROR_INVALID_VALUE, "more shared memory than an SM has");
    valid(function)->most_shared = value;
  });
}

// Registers and static shared memory are not counted.
static unsigned blocks_per_sm(unsigned threads, unsigned shared_bytes) {
  return std::min({kBlocksPerSM, kThreadsPerSM / 32 / ((threads + 31) / 32), kSharedPerSM / std::max(shared_bytes, 1u)});
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads, size_t shared_bytes) {
  return in_context([&] {
    require(valid(function) && threads > 0, CUDA_ERROR_INVALID_VALUE, "a block of no threads");
    *blocks = blocks_per_sm(threads, shared_bytes);
  });
}

extern "C" void* __tls_get_addr(size_t* module_and_offset);

// Static shared memory is the library's thread-local storage, which would start as zeros.
static void soil_shared(void* library) {
  size_t start[2] = {};
  const Elf64_Phdr* segments;
  dlinfo(library, RTLD_DI_TLS_MODID, &start[0]);
  for (int i = dlinfo(library, RTLD_DI_PHDR, &segments); i-- > 0;) {
    if (segments[i].p_type == PT_TLS) memset(__tls_get_addr(start), uint8_t(emulator::kGarbage), segments[i].p_memsz);
  }
}

// A thread stands for each place on the card that the launch can fill, and waits while other launches hold it.
static void run_grid(const Launch& launch) {
  const CUcontext context = launch.function.context;
  const unsigned sms = emulator::sms(), each = blocks_per_sm(launch.block.x * launch.block.y * launch.block.z, launch.shared_bytes);
  const unsigned room = kThreadsPerSM / each;
  const uint64_t blocks = uint64_t(launch.grid.x) * launch.grid.y * launch.grid.z;
  std::atomic<uint64_t> next = 0;
  std::vector<std::thread> places;
  for (unsigned i = 0; i < std::min<uint64_t>(blocks, sms * each); i++) {
    std::unique_lock held(driver_lock);
    changed.wait(held, [&] { return context->resident_threads + room <= sms * kThreadsPerSM; });
    context->resident_threads += room;
    places.emplace_back([&, i] {
      soil_shared(launch.function.library);
      run_blocks(launch, i % sms, next);
      call([&] { context->resident_threads -= room, changed.notify_all(); });
    });
  }
  for (std::thread& each_place : places) each_place.join();
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y, unsigned z,
                        unsigned shared_bytes, CUstream stream, void** arguments, void**) {
  return in_context([&] {
    Launch launch = {*valid(function), {grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes};
    require(function->context == current && resolve(stream)->context == current, CUDA_ERROR_INVALID_HANDLE, "the kernel or the stream is of another context");
    require(grid_x - 1 < INT32_MAX && grid_y - 1 < UINT16_MAX && grid_z - 1 < UINT16_MAX, CUDA_ERROR_INVALID_VALUE, "no blocks, or too many");
    require(uint64_t(x) * y * z - 1 < function->kernel->most_threads, CUDA_ERROR_INVALID_VALUE, "no threads, or too many");
    require(shared_bytes <= function->most_shared, CUDA_ERROR_INVALID_VALUE, "more shared memory than the kernel is allowed");
    for (const emulator::Parameter* p = function->kernel->parameters; p->size; p++, arguments++) {
      require(!p->is_pointer || reachable(current, *static_cast<CUdeviceptr*>(*arguments)), CUDA_ERROR_ILLEGAL_ADDRESS,
              "an argument points into another card, without peer access");
      launch.copies.emplace_back(aligned_alloc(64, (p->size + 63) / 64 * 64), free);
      launch.arguments.push_back(memcpy(launch.copies.back().get(), *arguments, p->size));
    }
    submit(stream, [launch] { run_grid(launch); });
  });
}
