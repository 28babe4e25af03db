#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <tuple>
#include <vector>

#include "apps/python/bridge.hpp"

namespace warpsolve::python {
namespace {

/// Its columns, its three arrays, and its scale.
using Block = std::tuple<std::int64_t, Array, Array, Array, double>;

struct Matrix {
  template <class Create, class... Arguments>
  Matrix(Create create, const Options& options, Arguments... arguments) {
    warpsolve_matrix* made = nullptr;
    without_gil([&] { return create(&made, arguments..., options.handle.get()); });
    handle.reset(made);
  }

  Owned<warpsolve_matrix, warpsolve_matrix_destroy> handle;
};

/// `like` has the matrix's type and memory.
template <auto Create>
Matrix stencil(const Array& shape, const Array& like, const Options& options) {
  const warpsolve_array kind = describe(like);
  return {Create, options, describe(shape), kind.type, kind.memory};
}

Matrix stack(const std::vector<Block>& given, const Options& options) {
  std::vector<warpsolve_csr> blocks;
  std::vector<double> scales;
  for (const auto& [cols, offsets, columns, values, scale] : given) {
    blocks.push_back(describe(cols, offsets, columns, values));
    scales.push_back(scale);
  }
  return {warpsolve_matrix_stack, options, std::ssize(blocks), blocks.data(), scales.data()};
}

Matrix drop_below(std::int64_t cols, const Array& offsets, const Array& columns, const Array& values,
                  double threshold, const Options& options) {
  const warpsolve_csr sparse = describe(cols, offsets, columns, values);
  return {warpsolve_matrix_drop_below, options, &sparse, threshold};
}

Matrix from_dense(std::int64_t rows, std::int64_t cols, const Array& dense, double threshold,
                  const Options& options) {
  return {warpsolve_matrix_from_dense, options, rows, cols, describe(dense), threshold};
}

nb::tuple contents(const Matrix& matrix) {
  const auto csr = get<warpsolve_csr>(warpsolve_matrix_csr, matrix.handle.get());
  const auto address = [](const warpsolve_array& array) {
    return reinterpret_cast<std::uintptr_t>(array.data);
  };
  return nb::make_tuple(csr.rows, csr.cols, csr.values.size, address(csr.offsets), address(csr.columns),
                        address(csr.values));
}

}  // namespace

void bind_assembly(nb::module_& module) {
  nb::class_<Matrix>(module, "Matrix")
      .def_static("gradient", &stencil<warpsolve_matrix_gradient>)
      .def_static("laplacian", &stencil<warpsolve_matrix_laplacian>)
      .def_static("stack", &stack)
      .def_static("drop_below", &drop_below)
      .def_static("from_dense", &from_dense)
      .def("contents", &contents);
}

}  // namespace warpsolve::python
