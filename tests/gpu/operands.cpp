// Matrices and vectors that are already on the device, and the caller's stream.
#include <gmock/gmock.h>

#include <future>
#include <warpsolve/cusparse.hpp>
#include <warpsolve/eigen.hpp>

#include "tests/gpu/device_array.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class Operands : public ::testing::TestWithParam<Backend> {
 protected:
  static constexpr int rows = 301;
  static constexpr int cols = 203;
  static constexpr double step = 0.01;

  template <class Index>
  static std::vector<Index> indices(const int* from, Eigen::Index count, int base = 0) {
    std::vector<Index> all(from, from + count);
    for (Index& index : all) index += base;
    return all;
  }

  template <class Index>
  struct DeviceMatrix {
    DeviceMatrix(const Sparse& a, int index_base, std::size_t shift)
        : offsets(indices<Index>(a.outerIndexPtr(), a.rows() + 1, index_base)),
          columns(indices<Index>(a.innerIndexPtr(), a.nonZeros(), index_base)),
          values({a.valuePtr(), a.valuePtr() + a.nonZeros()}, shift),
          base(index_base),
          shape{a.rows(), a.cols()} {}
    [[nodiscard]] auto view() const {
      return csr_view(shape[0], shape[1], offsets.span(), columns.span(), values.span(), base);
    }

    DeviceArray<Index> offsets;
    DeviceArray<Index> columns;
    DeviceArray<Number> values;
    int base;
    std::array<std::int64_t, 2> shape;
  };

  static SolverOptions options() { return {.backend = GetParam()}; }
  static SolveOptions twenty() { return {.iterations = 20, .step = step, .momentum = 0.5}; }
  [[nodiscard]] std::vector<Number> host_b() const { return {b.begin(), b.end()}; }

  void expect_right_answers(Solver<Number>& solver, std::size_t shift = 0) const {
    const DeviceArray<Number> device_b(host_b(), shift);
    const DeviceArray<Number> x(cols, shift);
    const DeviceArray<Number> y(rows, shift);
    EXPECT_EQ(solver.solve(device_b.span(), x.span(), twenty()).status, Status::completed);
    EXPECT_LE(relative_error(vector_of(x.download()), right), 1e-13);
    solver.multiply(x.span(), y.span());
    EXPECT_LE(relative_error(vector_of(y.download()), a * right), 1e-13);
    solver.multiply_adjoint(device_b.span(), x.span());
    EXPECT_LE(relative_error(vector_of(x.download()), a.adjoint() * b), 1e-13);
  }

  Sparse a = random_rows(rows, cols, [](int row) { return row % 9; }, true, 1);
  Vector b = random_vector(rows, true, 2);
  Vector right = landweber(a, b, step, 0.5, 20);
};

TEST_P(Operands, TheSolverOutlivesDeviceArraysOfAnyIndexTypeAndBase) {
  for (const int base : {0, 1}) {
    Solver narrow(DeviceMatrix<std::int32_t>(a, base, 0).view(), options());
    Solver wide(DeviceMatrix<std::int64_t>(a, base, 0).view(), options());
    expect_right_answers(narrow);
    expect_right_answers(wide);
    EXPECT_EQ(wide.setup().backend, GetParam());
  }
}

TEST_P(Operands, OddAddressesGiveTheSameAnswers) {
  Solver solver(DeviceMatrix<std::int32_t>(a, 0, sizeof(double)).view(), options());
  expect_right_answers(solver, sizeof(double));
}

TEST_P(Operands, UnsortedAndBadDeviceArraysAreTreatedAsOnTheHost) {
  const DeviceArray<int> offsets(std::vector{0, 3});
  const DeviceArray<float> values(std::vector<float>{1, 2, 4});
  const auto prepare = [&](const std::vector<int>& columns) {
    return Solver(csr_view(1, 2, offsets.span(), DeviceArray(columns).span(), values.span()), options());
  };
  std::vector<float> y(1);
  prepare({1, 0, 1}).multiply(std::vector<float>{1, 10}, y);
  EXPECT_EQ(y[0], 52);
  EXPECT_THAT(refusal_of([&] { prepare({0, 1, 2000000000}); }), HasSubstr("columns[2]"));
}

TEST_P(Operands, MemoryMustBeWhereItsTypeSays) {
  Solver solver(a, options());
  std::vector<Number> x(cols);
  const DeviceArray<Number> device_x(cols);
  EXPECT_THAT(refusal_of([&] { (void)solver.solve(b, DeviceSpan(x.data(), cols)); }),
              HasSubstr("points to host memory"));
  EXPECT_THAT(refusal_of([&] { (void)solver.solve(b, std::span(device_x.data(), cols)); }),
              HasSubstr("points to device memory"));
  EXPECT_THAT(refusal_of([&] { Solver(a, {.backend = GetParam(), .device = 99}); }), HasSubstr("device 99"));
  expect_right_answers(solver);
}

TEST_P(Operands, CusparseDescriptorsAreViewedAndTypeChecked) {
  const DeviceMatrix<std::int32_t> arrays(a, 1, 0);
  const DeviceArray<Number> device_b(host_b());
  cusparseSpMatDescr_t matrix = nullptr;
  cusparseDnVecDescr_t vector = nullptr;
  ASSERT_EQ(cusparseCreateCsr(&matrix, rows, cols, a.nonZeros(), arrays.offsets.data(), arrays.columns.data(),
                              arrays.values.data(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                              CUSPARSE_INDEX_BASE_ONE, CUDA_C_64F),
            CUSPARSE_STATUS_SUCCESS);
  ASSERT_EQ(cusparseCreateDnVec(&vector, rows, device_b.data(), CUDA_C_64F), CUSPARSE_STATUS_SUCCESS);
  Vector x(cols);
  EXPECT_TRUE(Solver(csr_view<Number>(matrix), options())
                  .solve(device_span<Number>(vector), x, twenty())
                  .has_answer());
  EXPECT_LE(relative_error(x, right), 1e-13);
  const auto names_both = AllOf(HasSubstr("complex128"), HasSubstr("float32"));
  EXPECT_THAT(refusal_of([&] { csr_view<float>(matrix); }), names_both);
  EXPECT_THAT(refusal_of([&] { device_span<float>(vector); }), names_both);
  cusparseDestroySpMat(matrix);
  cusparseDestroyDnVec(vector);
}

TEST_P(Operands, WorkIsOrderedOnTheCallersStream) {
  cudaStream_t stream = nullptr;
  require_success(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (cudaStream_t chosen : {stream, cudaStream_t{}}) {
    Solver solver(a, {.backend = GetParam(), .stream = chosen});
    const DeviceArray<Number> source(host_b());
    const DeviceArray<Number> device_b(std::vector<Number>(rows, 0));
    const DeviceArray<Number> x(cols);
    const DeviceArray<char> ballast(std::size_t{1} << 28);
    // On any other stream, the product would run before b arrives.
    require_success(cudaMemsetAsync(ballast.data(), 0, ballast.span().size(), chosen));
    require_success(
        cudaMemcpyAsync(device_b.data(), source.data(), rows * sizeof(Number), cudaMemcpyDefault, chosen));
    solver.multiply_adjoint(device_b.span(), x.span());
    require_success(cudaStreamSynchronize(chosen));
    EXPECT_LE(relative_error(vector_of(x.download()), a.adjoint() * b), 1e-13);
    EXPECT_TRUE(solver.solve(device_b.span(), x.span(), twenty()).has_answer());
    EXPECT_LE(relative_error(vector_of(x.download()), right), 1e-13);
  }
  require_success(cudaStreamDestroy(stream));
}

TEST_P(Operands, TheCallersStreamMayGoBeforeTheSolver) {
  cudaStream_t stream = nullptr;
  require_success(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const DeviceArray<Number> device_b(host_b());
  const DeviceArray<Number> x(cols);
  {
    Solver solver(a, {.backend = GetParam(), .stream = stream});
    solver.multiply_adjoint(device_b.span(), x.span());
    require_success(cudaStreamDestroy(stream));
  }
  EXPECT_LE(relative_error(vector_of(x.download()), a.adjoint() * b), 1e-13);
  require_success(cudaGetLastError());
}

TEST_P(Operands, APreconditionerMayBeOnTheDeviceAndAnOperatorIsCalledSparingly) {
  constexpr int size = 400;
  const Sparse square = dominant_band(size, true, true, 1);
  const Sparse inverse = dominant_band(size, true, true, 3);
  const Vector solution = random_vector(size, true, 2);
  const SolverOptions on_default_stream{.backend = GetParam(), .stream = cudaStream_t{}};
  Solver with_square(square, on_default_stream);
  Solver with_inverse(inverse, on_default_stream);
  for_each_method(krylov_methods, [&](Method method) {
    int calls = 0;
    const auto counted = [&](DeviceSpan<const Number> in, DeviceSpan<Number> out, Stream) {
      ++calls;
      with_square.multiply(in, out);
    };
    Solver solver(DeviceOperator<Number>{size, size, counted, counted}, on_default_stream);
    Solver stored(square, on_default_stream);
    solver.set_preconditioner(DeviceMatrix<std::int64_t>(inverse, 1, 0).view());
    stored.set_preconditioner(DeviceOperator<Number>{
        size, size, [&](auto in, auto out, Stream) { with_inverse.multiply(in, out); }});
    Vector x(size);
    const Summary summary = solver.solve(Vector(square * solution), x, {.method = method});
    EXPECT_LE(relative_error(x, solution), 1e-8);
    const int each = method == Method::cg || method == Method::minres || method == Method::gmres ? 1 : 2;
    EXPECT_LE(calls, each * summary.iterations + 8);
    EXPECT_NEAR(stored.solve(Vector(square * solution), x, {.method = method}).iterations, summary.iterations,
                2);
    EXPECT_LE(relative_error(x, solution), 1e-8);
  });
  Solver no_adjoint(
      DeviceOperator<Number>{size, size, [&](auto in, auto out, Stream) { with_square.multiply(in, out); }},
      on_default_stream);
  Vector x(size);
  EXPECT_EQ(no_adjoint.solve(Vector(square * solution), x, {.method = Method::gmres}).status,
            Status::converged);
  EXPECT_LE(relative_error(x, solution), 1e-8);
}

TEST_P(Operands, TermsColumnsAndNewValuesMayBeOnTheDevice) {
  const Eigen::VectorXd weights = random_scales(rows, 2, 3);
  const DeviceArray<double> device_weights({weights.begin(), weights.end()}, sizeof(double));
  const Vector sides = random_vector(3L * (rows + 2), true, 4);
  const DeviceArray<Number> device_b({sides.begin(), sides.end()}, sizeof(double));
  const DeviceArray<Number> x(3L * cols, sizeof(double));
  Solver solver(Sparse(3 * a), options());
  solver.replace_values(DeviceMatrix<std::int64_t>(a, 1, 0).view());
  (void)solver.solve_many(columns(device_b.span(), 3, rows + 2), columns(x.span(), 3),
                          {.damp = 1, .weights = device_weights.span()});
  for (Eigen::Index k = 0; k < 3; ++k) {
    EXPECT_LE(relative_error(vector_of(x.download()).segment(k * cols, cols),
                             least_squares(a, sides.segment(k * (rows + 2), rows), 1, weights)),
              1e-8);
  }
}

TEST_P(Operands, ADeviceOperatorWorksWithEveryMethod) {
  cudaStream_t stream = nullptr;
  require_success(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const auto check = [&](const Sparse& matrix, std::span<const Method> methods) {
    Solver inner(matrix, {.backend = GetParam(), .stream = stream});
    const auto product = [&](bool adjoint) {
      return [&, adjoint](DeviceSpan<const Number> in, DeviceSpan<Number> out, Stream given) {
        EXPECT_EQ(given, stream);
        adjoint ? inner.multiply_adjoint(in, out) : inner.multiply(in, out);
      };
    };
    Solver solver(DeviceOperator<Number>{matrix.rows(), matrix.cols(), product(false), product(true)},
                  {.stream = stream});
    EXPECT_LE(solver.adjoint_error(), 1e-13);
    const Vector answer = least_squares(matrix, b);
    for_each_method(methods, [&](Method method) {
      Vector x(matrix.cols());
      EXPECT_EQ(solver.solve(b, x, {.method = method}).status, Status::converged);
      EXPECT_LE(relative_error(x, answer), 1e-6);
    });
  };
  check(a, least_squares_methods);
  check(dominant_band(rows, true, true, 3), all_methods);
  require_success(cudaStreamDestroy(stream));
}

TEST_P(Operands, SolversOnSeveralThreadsAreIndependent) {
  const Sparse dense = random_rows(700, 2100, [](int /*row*/) { return 400; }, true, 3);
  const Vector dense_b = random_vector(700, true, 4);
  const Vector answer = landweber(dense, dense_b, 1e-4, 0.5, 40);
  const auto worst_error = [&] {
    Solver solver(dense, options());
    Vector x(2100);
    double worst = 0;
    for (int repeat = 0; repeat < 5; ++repeat) {
      (void)solver.solve(dense_b, x, {.iterations = 40, .step = 1e-4, .momentum = 0.5});
      worst = std::max(worst, relative_error(x, answer));
    }
    return worst;
  };
  std::array<std::future<double>, 4> threads;
  for (auto& thread : threads) thread = std::async(std::launch::async, worst_error);
  for (auto& thread : threads) EXPECT_LE(thread.get(), 1e-12);
}

INSTANTIATE_TEST_SUITE_P(Gpu, Operands, ::testing::Values(Backend::cuda, Backend::cusparse),
                         [](const auto& test) { return std::string(to_string(test.param)); });

}  // namespace
}  // namespace warpsolve::testing
