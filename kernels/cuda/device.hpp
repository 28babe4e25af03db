// Finding GPUs. Needs no CUDA header, and works where there is no driver.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernels/plan/device_facts.hpp"

namespace warpsolve::detail::cuda {

struct Gpu {
  int index = 0;
  std::string name{};
  std::size_t memory_bytes = 0;
  DeviceFacts facts{};
};

struct Inventory {
  std::vector<Gpu> gpus{};  ///< Those that can run our kernels.
  std::string why_none{};
};

/// Looked up once for each process.
const Inventory& inventory();

}  // namespace warpsolve::detail::cuda
