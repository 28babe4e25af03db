#include "tests/support/subject.hpp"

#include <algorithm>
#include <limits>

#include "kernels/core/with_scalar.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::testing {
namespace {

/// Matrices of the present test that its forced layout could hold, and could not.
int held = 0;
int not_held = 0;

template <class T>
std::vector<T> narrowed(const auto& numbers) {
  std::vector<T> result;
  result.reserve(numbers.size());
  for (const Number& number : numbers) {
    if constexpr (ComplexScalar<T>) {
      result.emplace_back(number);
    } else {
      result.push_back(static_cast<T>(number.real()));
    }
  }
  return result;
}

CsrMatrix<Number> arrays_of(const Sparse& a) {
  return {a.rows(),
          a.cols(),
          {a.outerIndexPtr(), a.outerIndexPtr() + a.rows() + 1},
          {a.innerIndexPtr(), a.innerIndexPtr() + a.nonZeros()},
          {a.valuePtr(), a.valuePtr() + a.nonZeros()}};
}

template <class T>
class SubjectOf final : public Subject {
 public:
  SubjectOf(const CsrMatrix<Number>& a, const Configuration& configuration)
      : solver_(
            detail::SolverAccess::make(csr_view(a.rows, a.cols, a.offsets, a.columns, narrowed<T>(a.values)),
                                       configuration.options, configuration.overrides)) {}

  Solution solve(const Vector& b, const SolveOptions& options, const Vector& start) override {
    std::vector<T> x = start.size() > 0 ? narrowed<T>(start) : poison(solver_.cols());
    Summary summary = solver_.solve(narrowed<T>(b), x, options);
    return {std::move(summary), widened(x)};
  }

  std::vector<Solution> solve_many(const std::vector<Vector>& b, const SolveOptions& options,
                                   const std::vector<Vector>& starts) override {
    const std::size_t count = detail::solution_count(options, b.size());
    const auto stride_for = [](std::int64_t length) { return (length + 1) | 1; };
    const auto spread = [&](const std::vector<Vector>& vectors, std::int64_t length) {
      std::vector<T> all = poison(1 + static_cast<std::int64_t>(count) * stride_for(length));
      for (std::int64_t k = 0; k < std::ssize(vectors); ++k)
        std::ranges::copy(narrowed<T>(vectors[k]), all.begin() + 1 + k * stride_for(length));
      return all;
    };
    const std::int64_t cols = solver_.cols();
    const std::vector<T> all_b = spread(b, solver_.rows());
    std::vector<T> all_x = spread(starts, cols);
    const std::vector<Summary> summaries =
        solver_.solve_many(columns(std::span(all_b).subspan(1), b.size(), stride_for(solver_.rows())),
                           columns(std::span(all_x).subspan(1), count, stride_for(cols)), options);
    const Vector found = widened(all_x);
    std::vector<Solution> solutions;
    for (std::int64_t k = 0; k < std::ssize(summaries); ++k) {
      solutions.push_back({summaries[k], found.segment(1 + k * stride_for(cols), cols)});
      EXPECT_TRUE(std::isnan(found[k * stride_for(cols)].real())) << "before column " << k;
    }
    return solutions;
  }

  void replace_values(const Sparse& matrix) override {
    const CsrMatrix<Number> a = arrays_of(matrix);
    solver_.replace_values(csr_view(a.rows, a.cols, a.offsets, a.columns, narrowed<T>(a.values)));
  }

  Vector multiply(const Vector& in, bool adjoint) override {
    std::vector<T> out = poison(adjoint ? solver_.cols() : solver_.rows());
    if (adjoint) {
      solver_.multiply_adjoint(narrowed<T>(in), out);
    } else {
      solver_.multiply(narrowed<T>(in), out);
    }
    return widened(out);
  }

  double matrix_norm() override { return solver_.matrix_norm(); }

  void set_preconditioner(const Sparse& inverse) override {
    const CsrMatrix<Number> m = arrays_of(inverse);
    solver_.set_preconditioner(csr_view(m.rows, m.cols, m.offsets, m.columns, narrowed<T>(m.values)));
  }
  void set_preconditioner(const Map& inverse) override {
    solver_.set_preconditioner(HostOperator<T>{
        solver_.cols(), solver_.cols(), [inverse](std::span<const T> in, std::span<T> out) {
          std::ranges::copy(narrowed<T>(inverse(widened({in.begin(), in.end()}))), out.begin());
        }});
  }
  Vector precondition(const Vector& r, const SolveOptions& options) override {
    std::vector<T> z = poison(solver_.cols());
    solver_.precondition(narrowed<T>(r), z, options);
    return widened(z);
  }

 private:
  static std::vector<T> poison(std::int64_t size) {
    return std::vector<T>(size, std::numeric_limits<float>::quiet_NaN());
  }
  static Vector widened(const std::vector<T>& values) { return vector_of({values.begin(), values.end()}); }

  Solver<T> solver_;
};

std::unique_ptr<Subject> make_subject(const CsrMatrix<Number>& a, const Configuration& configuration) {
  return detail::with_scalar(configuration.scalar, [&]<class T>(T) -> std::unique_ptr<Subject> {
    return std::make_unique<SubjectOf<T>>(a, configuration);
  });
}

}  // namespace

void for_each_method(std::span<const Method> methods, const std::function<void(Method)>& check) {
  for (const Method method : methods) {
    SCOPED_TRACE(to_string(method));
    check(method);
  }
}

std::vector<Configuration> for_each_scalar(const std::vector<Configuration>& configurations) {
  std::vector<Configuration> all;
  for (Configuration configuration : configurations) {
    for (const ScalarType scalar :
         {ScalarType::float32, ScalarType::float64, ScalarType::complex64, ScalarType::complex128}) {
      configuration.scalar = scalar;
      all.push_back(configuration);
    }
  }
  return all;
}

std::vector<Configuration> in_double(std::vector<Configuration> configurations) {
  std::erase_if(configurations, [](const Configuration& configuration) {
    return configuration.scalar == ScalarType::float32 || configuration.scalar == ScalarType::complex64;
  });
  return configurations;
}

std::string name_of(const ::testing::TestParamInfo<Configuration>& info) {
  std::string name = info.param.name + "_" + std::string(to_string(info.param.scalar));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

void Conformance::SetUp() { held = not_held = 0; }

void Conformance::TearDown() {
  if (not_held > 0) RecordProperty("matrices_that_the_layout_cannot_hold", not_held);
  if (not_held > 0 && held == 0 && !HasFailure())
    GTEST_SKIP() << "the layout can hold none of this test's matrices";
}

std::unique_ptr<Subject> Conformance::prepare_if_held(const CsrMatrix<Number>& a,
                                                      const Configuration& configuration) {
  try {
    auto subject = make_subject(a, configuration);
    if (!configuration.overrides.layout.empty()) ++held;
    return subject;
  } catch (const Error& error) {
    if (std::string(error.what()).find("cannot hold") == std::string::npos) throw;
    ++not_held;
    return nullptr;
  }
}

std::unique_ptr<Subject> Conformance::prepare_if_held(const Sparse& a, const Configuration& configuration) {
  return prepare_if_held(arrays_of(a), configuration);
}

}  // namespace warpsolve::testing
