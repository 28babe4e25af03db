#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <system_error>
#include <warpsolve/error.hpp>

namespace warpsolve::detail {

/// A bad name is the caller's to mend; anything else is the machine's failure.
inline ErrorKind kind_of_errno(int code) {
  for (const int bad_name :
       {ENOENT, ENOTDIR, EISDIR, EACCES, EPERM, EROFS, ELOOP, ENAMETOOLONG, ENXIO, EBADF})
    if (code == bad_name) return ErrorKind::invalid_input;
  return code == ENOMEM ? ErrorKind::memory : ErrorKind::disk;
}

[[noreturn]] inline void fail_to(std::string_view verb, std::string_view name, int code = errno) {
  throw Error(kind_of_errno(code),
              fmt::format("cannot {} {}: {}", verb, name, std::generic_category().message(code)));
}

inline void write_all(int descriptor, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to("write", name);
    if (count > 0) bytes.remove_prefix(count);
  }
}

}  // namespace warpsolve::detail
