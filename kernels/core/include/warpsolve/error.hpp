#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace warpsolve {

enum class ErrorKind : std::uint8_t {
  invalid_input,  ///< A bad argument, option or file. Nothing was changed.
  device,         ///< The GPU, its driver or a CUDA library failed.
  memory,         ///< Host or device memory ran out.
  disk,           ///< Reading or writing failed for a reason other than the file's name or content.
};

/// The one exception that the library throws. Not converging is a Status, not an Error.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace warpsolve
