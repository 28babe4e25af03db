// Between Python's arrays and exceptions and the C interface's.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <unistd.h>
#include <warpsolve/warpsolve.h>

#include <cstdint>
#include <exception>
#include <memory>

namespace warpsolve::python {

namespace nb = nanobind;

/// Read-only, so that no input needs copying. The package makes every output itself.
using Array = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig>;
warpsolve_array describe(const Array& array);
warpsolve_csr describe(std::int64_t cols, const Array& offsets, const Array& columns, const Array& values);

/// Throws the Python exception for a code that is an error.
void check(warpsolve_code code);

/// At exit, Python ends a daemon thread that wants the GIL by unwinding its stack, which C frames cannot
/// bear. Such a thread sleeps here instead, until the process goes.
[[noreturn]] inline void park() {
  while (true) pause();
}

template <class Work>
auto parking_at_exit(Work work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    park();
  }
}

/// Checks what `call` returns, and lets other threads run meanwhile. `call` does not throw.
template <class Call>
void without_gil(Call call) {
  PyThreadState* const state = PyEval_SaveThread();
  const warpsolve_code code = call();
  parking_at_exit([&] { PyEval_RestoreThread(state); });
  check(code);
}

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { Destroy(handle); }
};
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<Handle, Destroyer<Destroy>>;

/// One of the C interface's getters by name.
template <class Value, class Getter, class... Arguments>
Value get(Getter getter, Arguments... arguments) {
  Value value{};
  check(getter(arguments..., &value));
  return value;
}

struct Options {
  Options() : handle(get<warpsolve_options*>(warpsolve_options_create)) {}
  Owned<warpsolve_options, warpsolve_options_destroy> handle;
};

void bind_solver(nb::module_& module);
void bind_assembly(nb::module_& module);
void bind_cones(nb::module_& module);

}  // namespace warpsolve::python
