#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>
#include <warpsolve/options.hpp>

namespace warpsolve {

std::string_view version();

struct GpuInfo {
  int index = 0;
  std::string name{};
  int compute_capability = 0;  ///< 90 for 9.0.
  std::size_t memory_bytes = 0;
};

/// What this build can use on this machine.
struct Devices {
  std::string cpu_name{};
  int cpu_threads = 0;
  bool built_with_cuda = false;
  std::vector<GpuInfo> gpus{};
  std::string why_no_gpu{};  ///< Empty if there is one.

  [[nodiscard]] bool supports(Backend backend) const {
    return backend == Backend::automatic || backend == Backend::cpu || !gpus.empty();
  }
};

/// Starts the CUDA driver, if there is one.
Devices find_devices();

}  // namespace warpsolve
