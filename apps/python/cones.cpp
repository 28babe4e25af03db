#include <nanobind/stl/optional.h>

#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>

#include "apps/python/bridge.hpp"

namespace warpsolve::python {
namespace {

struct Cones {
  template <class Create, class... Sizes>
  Cones(Create create, const Array& like, const Options& options, Sizes... sizes) {
    warpsolve_cones* made = nullptr;
    without_gil(
        [&, type = describe(like).type] { return create(&made, type, sizes..., options.handle.get()); });
    handle.reset(made);
  }

  template <class Operation, class... Arguments>
  void run(Operation operation, Arguments... arguments) const {
    without_gil([&] { return operation(handle.get(), arguments...); });
  }

  Owned<warpsolve_cones, warpsolve_cones_destroy> handle;
};

/// For an operation that takes arrays alone.
template <class... Arrays>
auto on_arrays(warpsolve_code (*operation)(warpsolve_cones*, Arrays...)) {
  return [operation](const Cones& cones, const std::conditional_t<true, Array, Arrays>&... arrays) {
    cones.run(operation, describe(arrays)...);
  };
}

nb::tuple barrier(const Cones& cones, const Array& x, const std::optional<Array>& values,
                  const std::optional<Array>& gradient) {
  const warpsolve_array each = values ? describe(*values) : warpsolve_array{};
  const warpsolve_array slope = gradient ? describe(*gradient) : warpsolve_array{};
  warpsolve_barrier result{};
  cones.run(warpsolve_cones_barrier, describe(x), values ? &each : nullptr, gradient ? &slope : nullptr,
            &result);
  return nb::make_tuple(result.total, result.outside, result.first_outside);
}

/// As bytes, which NumPy can view.
nb::tuple scaling_pattern(const Cones& cones) {
  std::int64_t rows = 0;
  const std::int64_t* offsets = nullptr;
  const std::int32_t* columns = nullptr;
  cones.run(warpsolve_cones_scaling_pattern, &rows, &offsets, &columns);
  return nb::make_tuple(nb::bytes(offsets, (rows + 1) * sizeof *offsets),
                        nb::bytes(columns, offsets[rows] * sizeof *columns));
}

template <class Operation, class... Arrays>
double number_from(const Cones& cones, Operation operation, const Arrays&... arrays) {
  double result = 0;
  cones.run(operation, describe(arrays)..., &result);
  return result;
}

}  // namespace

void bind_cones(nb::module_& module) {
  nb::class_<Cones>(module, "Cones")
      .def_static("mixed",
                  [](const Array& like, std::int64_t free, std::int64_t zero, std::int64_t nonnegative,
                     const Array& sizes, const Options& options) {
                    return Cones(warpsolve_cones_create_product, like, options, free, zero, nonnegative,
                                 describe(sizes));
                  })
      .def_static("uniform",
                  [](const Array& like, std::int64_t count, std::int64_t size, const Options& options) {
                    return Cones(warpsolve_cones_create_uniform, like, options, count, size);
                  })
      .def("number",
           [](const Cones& self, const char* name) {
             return get<double>(warpsolve_cones_number, self.handle.get(), name);
           })
      .def("text",
           [](const Cones& self, const char* name) {
             return get<const char*>(warpsolve_cones_text, self.handle.get(), name);
           })
      .def("barrier", &barrier, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("max_step", [](const Cones& self, const Array& x,
                          const Array& d) { return number_from(self, warpsolve_cones_max_step, x, d); })
      .def("margin",
           [](const Cones& self, const Array& x) { return number_from(self, warpsolve_cones_margin, x); })
      .def("shift_inside", [](const Cones& self, const Array& x,
                              double margin) { self.run(warpsolve_cones_shift_inside, describe(x), margin); })
      .def("barrier_along", on_arrays(warpsolve_cones_barrier_along))
      .def("gradient", on_arrays(warpsolve_cones_gradient))
      .def("hessian_product", on_arrays(warpsolve_cones_hessian_product))
      .def("inverse_hessian_product", on_arrays(warpsolve_cones_inverse_hessian_product))
      .def("fill_identity", on_arrays(warpsolve_cones_fill_identity))
      .def("project", on_arrays(warpsolve_cones_project))
      .def("nt_scaling", on_arrays(warpsolve_cones_nt_scaling))
      .def("scaling_product", on_arrays(warpsolve_cones_scaling_product))
      .def("inverse_scaling_product", on_arrays(warpsolve_cones_inverse_scaling_product))
      .def("squared_scaling_product", on_arrays(warpsolve_cones_squared_scaling_product))
      .def("scaling_pattern", &scaling_pattern)
      .def("scaling_values", on_arrays(warpsolve_cones_scaling_values))
      .def("jordan_product", on_arrays(warpsolve_cones_jordan_product))
      .def("jordan_divide", on_arrays(warpsolve_cones_jordan_divide));
}

}  // namespace warpsolve::python
