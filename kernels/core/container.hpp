// What Linux's control groups allow this process, which may be far less than the machine has.
#pragma once

#include <limits>
#include <string>

namespace warpsolve::detail {

struct ContainerLimits {
  double cores = std::numeric_limits<double>::infinity();
  double memory_bytes = std::numeric_limits<double>::infinity();
};

/// The tightest of the process's group and those above it, in either version. `root` stands before each path.
ContainerLimits read_container_limits(const std::string& root);
/// This process's, read once.
const ContainerLimits& container_limits();

}  // namespace warpsolve::detail
