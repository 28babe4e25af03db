// A term of the objective that is given by its proximal map, or a denoiser in that map's place.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <warpsolve/scalar.hpp>
#include <warpsolve/span.hpp>

namespace warpsolve {

/// Make one with host_prox() or device_prox(). The callback overwrites z with the x that minimises
/// step f(x) + |x - z|^2 / 2. It is called on the solving thread, and what it throws passes through the
/// solve. T is the solver's scalar type or, with SolveOptions::real, its real type.
struct Prox {
  std::function<void(void* z, std::size_t size, double step, Stream stream)> apply{};
  ScalarType scalar = ScalarType::float64;
  Memory memory = Memory::host;

  explicit operator bool() const { return static_cast<bool>(apply); }
};

/// A solver on a GPU copies z to the host and back for it.
template <Scalar T>
Prox host_prox(std::function<void(std::span<T> z, double step)> callback) {
  return {[callback = std::move(callback)](void* z, std::size_t size, double step, Stream) {
            callback({static_cast<T*>(z), size}, step);
          },
          scalar_type_of<T>, Memory::host};
}

/// The callback queues its work on `stream`, and need not wait for it. It may be called a few times after the
/// solve has stopped, and its result is then ignored.
template <Scalar T>
Prox device_prox(std::function<void(DeviceSpan<T> z, double step, Stream stream)> callback) {
  return {[callback = std::move(callback)](void* z, std::size_t size, double step, Stream stream) {
            callback({static_cast<T*>(z), size}, step, stream);
          },
          scalar_type_of<T>, Memory::device};
}

}  // namespace warpsolve
