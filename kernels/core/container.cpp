#include "kernels/core/container.hpp"

#include <algorithm>
#include <fstream>

namespace warpsolve::detail {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

void tighten(const std::string& folder, ContainerLimits& limits) {
  // No file, "max" and -1 all mean no limit.
  const auto limit = [&](const char* name) {
    double value = 0;
    return std::ifstream(folder + "/" + name) >> value && value > 0 ? value : unlimited;
  };
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    quota = limit("cpu.cfs_quota_us");
    period = limit("cpu.cfs_period_us");
  }
  if (quota < unlimited && period < unlimited) limits.cores = std::min(limits.cores, quota / period);
  limits.memory_bytes = std::min({limits.memory_bytes, limit("memory.max"), limit("memory.limit_in_bytes")});
}

}  // namespace

ContainerLimits read_container_limits(const std::string& root) {
  ContainerLimits limits;
  const std::string mounts = root + "/sys/fs/cgroup/";
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is number:controllers:path, and version 2 has no controllers there.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const std::string mount = mounts + controllers;
    for (; path.starts_with('/'); path.erase(path.rfind('/'))) tighten(mount + path, limits);
    tighten(mount, limits);
  }
  return limits;
}

const ContainerLimits& container_limits() {
  static const ContainerLimits limits = read_container_limits("");
  return limits;
}

}  // namespace warpsolve::detail
