// Finding GPUs. Needs no CUDA header, and works where there is no driver.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>
#include <warpsolve/span.hpp>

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

/// The one asked for, or else the thread's current one, or else the first that is usable.
const Gpu& find_gpu(std::optional<int> chosen);

/// Refuses an operand that is not where its type says, or is on another GPU.
void check_location(const void* data, Memory claimed, const char* name, const Gpu& gpu);

}  // namespace warpsolve::detail::cuda
