#include "kernels/cpu/processor.hpp"

#include <fstream>

namespace warpsolve::detail::cpu {

std::string processor_name() {
  static const std::string name = []() -> std::string {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
      const std::size_t colon = line.find(": ");
      if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
    }
    return "CPU";
  }();
  return name;
}

}  // namespace warpsolve::detail::cpu
