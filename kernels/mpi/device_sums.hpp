#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "kernels/mpi/communicator.hpp"

namespace warpsolve::detail::mpi {

/// Sets ranks.device_sum, for up to `most_bytes` on the chosen or current device, and returns the route in
/// words: NCCL where every rank has it and a GPU of its own, and otherwise MPI through pinned memory.
std::string_view connect_devices(Communicator& ranks, std::optional<int> chosen, std::size_t most_bytes);

}  // namespace warpsolve::detail::mpi
