// A matrix that is given by its products alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <warpsolve/scalar.hpp>
#include <warpsolve/span.hpp>

namespace warpsolve {

/// Each callback overwrites all of `out`, which never overlaps `in`, and is called on the solving thread.
/// What it throws passes through the solve.
template <Scalar T>
struct HostOperator {
  using Apply = std::function<void(std::span<const T> in, std::span<T> out)>;

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Apply forward{};  ///< out = A in
  Apply adjoint{};  ///< out = A^H in. A square operator may leave it out, and then takes only square methods.
};

/// The same on a GPU. A callback queues its work on `stream`, and need not wait for it. It may be called a
/// few times after the solve has stopped, and its result is then ignored.
template <Scalar T>
struct DeviceOperator {
  using Apply = std::function<void(DeviceSpan<const T> in, DeviceSpan<T> out, Stream stream)>;

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Apply forward{};
  Apply adjoint{};
};

namespace detail {

/// Either operator, with its scalar type left out.
struct Callbacks {
  using Apply = std::function<void(const void* in, void* out, Stream stream)>;

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Memory memory = Memory::host;
  Apply forward{};  ///< Empty if the user's was.
  Apply adjoint{};
};

template <class T>
Callbacks callbacks_of(const HostOperator<T>& a) {
  const auto untyped = [](const auto& apply, std::size_t from, std::size_t to) -> Callbacks::Apply {
    if (!apply) return {};
    return [=](const void* in, void* out, Stream) {
      apply({static_cast<const T*>(in), from}, {static_cast<T*>(out), to});
    };
  };
  return {a.rows, a.cols, Memory::host, untyped(a.forward, a.cols, a.rows),
          untyped(a.adjoint, a.rows, a.cols)};
}

template <class T>
Callbacks callbacks_of(const DeviceOperator<T>& a) {
  const auto untyped = [](const auto& apply, std::size_t from, std::size_t to) -> Callbacks::Apply {
    if (!apply) return {};
    return [=](const void* in, void* out, Stream stream) {
      apply({static_cast<const T*>(in), from}, {static_cast<T*>(out), to}, stream);
    };
  };
  return {a.rows, a.cols, Memory::device, untyped(a.forward, a.cols, a.rows),
          untyped(a.adjoint, a.rows, a.cols)};
}

}  // namespace detail
}  // namespace warpsolve
