#include "kernels/cuda/optional_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

namespace warpsolve::detail::cuda {

OptionalLibrary::OptionalLibrary(const std::string& name, int major_version)
    : file_(fmt::format("lib{}.so.{}", name, major_version)), handle_(dlopen(file_.c_str(), RTLD_LAZY)) {
  if (handle_ == nullptr) handle_ = dlopen((WARPSOLVE_CUDA_LIBRARIES "/" + file_).c_str(), RTLD_LAZY);
  if (handle_ == nullptr) fault_ = file_ + " cannot be loaded";
}

void* OptionalLibrary::find_symbol(const char* name) {
  void* const symbol = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
  if (symbol == nullptr && fault_.empty()) fault_ = fmt::format("{} is too old to have {}", file_, name);
  return symbol;
}

}  // namespace warpsolve::detail::cuda
