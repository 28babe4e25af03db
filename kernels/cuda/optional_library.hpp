// One of NVIDIA's libraries, opened at first need and never closed. Linking it would slow every program's
// start, and keep it from starting at all where the library is absent.
#pragma once

#include <string>

namespace warpsolve::detail::cuda {

class OptionalLibrary {
 public:
  /// A copy that the process has loaded comes first, then those on its search path, then the toolkit's.
  OptionalLibrary(const std::string& name, int major_version);

  /// Null if it is missing.
  template <class Function>
  Function* find(const char* name) {
    return reinterpret_cast<Function*>(find_symbol(name));
  }
  /// Empty if all that was asked for has been found.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  void* find_symbol(const char* name);

  std::string file_;
  void* handle_;
  std::string fault_;
};

}  // namespace warpsolve::detail::cuda
