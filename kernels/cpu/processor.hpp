#pragma once

#include <string>

namespace warpsolve::detail::cpu {

/// The model name that the operating system reports, or "CPU".
std::string processor_name();

}  // namespace warpsolve::detail::cpu
