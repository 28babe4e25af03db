// What stands behind an Assembler: its Machine, and the way in to it.
#pragma once

#include <memory>
#include <warpsolve/assembly.hpp>

#include "kernels/assembly/cpu/host.hpp"
#include "kernels/core/errors.hpp"
#include "solver/assembly/checks.hpp"
#if WARPSOLVE_HAS_CUDA
#include "kernels/assembly/gpu/device.hpp"
#endif

namespace warpsolve::detail {

template <>
struct AssemblyMachine<Memory::host> {
  explicit AssemblyMachine(const AssemblyOptions& options) : host(options.threads) {}

  template <class Result, class Work>
  Result run(const Work& work) {
    return work(host, assembly::ArrayChecks(nullptr));
  }

  assembly::Host host;
};

#if WARPSOLVE_HAS_CUDA

template <>
struct AssemblyMachine<Memory::device> {
  explicit AssemblyMachine(const AssemblyOptions& options)
      : device(find_gpu(options), options.stream.value_or(nullptr)) {}

  template <class Result, class Work>
  Result run(const Work& work) {
    const cuda::DeviceScope scope(device.gpu().index);
    return work(device, assembly::ArrayChecks(&device.gpu()));
  }

  assembly::Device device;

 private:
  static const cuda::Gpu& find_gpu(const AssemblyOptions& options) {
    if (cuda::inventory().gpus.empty()) {
      refuse("a DeviceAssembler needs a GPU: {}. A HostAssembler runs anywhere", cuda::inventory().why_none);
    }
    return cuda::find_gpu(options.device);
  }
};

#else

template <>
struct AssemblyMachine<Memory::device> {
  explicit AssemblyMachine(const AssemblyOptions& /*options*/) { refuse_gpu(); }

  template <class Result, class Work>
  Result run(const Work& /*work*/) {
    refuse_gpu();
  }

 private:
  [[noreturn]] static void refuse_gpu() {
    refuse("a DeviceAssembler needs a GPU: this build has no CUDA support. A HostAssembler runs anywhere");
  }
};

#endif

/// Returns work(the Machine, its ArrayChecks).
template <class Result, Memory Where, class Work>
Result run_on(const std::unique_ptr<AssemblyMachine<Where>>& machine, const Work& work) {
  if (!machine) refuse("this Assembler has been moved from");
  return reporting_memory_errors("assembling", [&] { return machine->template run<Result>(work); });
}

}  // namespace warpsolve::detail
