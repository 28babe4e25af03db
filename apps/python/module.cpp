// warpsolve._native: the C interface, for the package beside it. It is private, and takes no locks.
#include <nanobind/stl/string.h>

#include <array>
#include <complex>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "apps/python/bridge.hpp"

namespace warpsolve::python {
namespace {

struct DeviceError : std::runtime_error {
  using runtime_error::runtime_error;
};

std::int32_t type_of(const Array& array) {
  const std::array<std::pair<nb::dlpack::dtype, std::int32_t>, 6> types{
      {{nb::dtype<float>(), WARPSOLVE_FLOAT32},
       {nb::dtype<double>(), WARPSOLVE_FLOAT64},
       {nb::dtype<std::complex<float>>(), WARPSOLVE_COMPLEX64},
       {nb::dtype<std::complex<double>>(), WARPSOLVE_COMPLEX128},
       {nb::dtype<std::int32_t>(), WARPSOLVE_INT32},
       {nb::dtype<std::int64_t>(), WARPSOLVE_INT64}}};
  for (const auto& [dtype, code] : types) {
    if (array.dtype() == dtype) return code;
  }
  throw nb::type_error("warpsolve takes no array of this dtype");
}

std::int32_t memory_of(const Array& array) {
  switch (array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return WARPSOLVE_HOST;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      return WARPSOLVE_DEVICE;
    default:
      throw nb::type_error("warpsolve takes arrays on the host or on a CUDA device only");
  }
}

}  // namespace

warpsolve_array describe(const Array& array) {
  return {const_cast<void*>(array.data()), static_cast<std::int64_t>(array.size()), type_of(array),
          memory_of(array)};
}

warpsolve_csr describe(std::int64_t cols, const Array& offsets, const Array& columns, const Array& values) {
  const auto rows = static_cast<std::int64_t>(offsets.size()) - 1;
  return {rows, cols, describe(offsets), describe(columns), describe(values), 0};
}

void check(warpsolve_code code) {
  switch (code) {
    case WARPSOLVE_OK:
    case WARPSOLVE_NO_ANSWER:
      return;
    case WARPSOLVE_INVALID_INPUT:
      throw nb::value_error(warpsolve_message());
    case WARPSOLVE_WRONG_TYPE:
      throw nb::type_error(warpsolve_message());
    case WARPSOLVE_DEVICE_FAILED:
      throw DeviceError(warpsolve_message());
    case WARPSOLVE_OUT_OF_MEMORY:
      PyErr_SetString(PyExc_MemoryError, warpsolve_message());
      throw nb::python_error();
    default:
      throw std::runtime_error(warpsolve_message());
  }
}

}  // namespace warpsolve::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own signature.
NB_MODULE(_native, module) {
  using namespace warpsolve::python;
  // A daemon thread may still hold a solver at exit.
  nb::set_leak_warnings(false);
  module.attr("version") = warpsolve_version();
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def("set", [](Options& self, const char* name,
                     const char* value) { check(warpsolve_options_set(self.handle.get(), name, value)); })
      .def(
          "set_array",
          [](Options& self, const char* name, const Array& array, nb::handle /*owner*/) {
            check(warpsolve_options_set_array(self.handle.get(), name, describe(array)));
          },
          nb::keep_alive<1, 4>());
  bind_solver(module);
  bind_assembly(module);
  bind_cones(module);
}
