// Code as users wrote it against 0.1.0. If it stops compiling, so does theirs.
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <numbers>
#include <warpsolve/warpsolve.hpp>

namespace {

namespace ws = warpsolve;
using std::int64_t;
using std::optional;
using testing::ElementsAre;
using Vector = std::vector<double>;

template <class Enum>
constexpr bool count_from_zero(std::initializer_list<Enum> values) {
  int next = 0;
  return std::ranges::all_of(values, [&](Enum value) { return static_cast<int>(value) == next++; });
}

template <class Expected, class... Given>
constexpr bool are(const Given&...) {
  return (std::same_as<Expected, Given> && ...);
}

template <class... Enum>
std::string names(Enum... values) {
  std::string text;
  ((text += std::string(to_string(values)) + ' '), ...);
  text.pop_back();
  return text;
}

auto near(const Vector& expected, double error = 1e-9) {
  return testing::Pointwise(testing::DoubleNear(error), expected);
}

/// Row t is (1, t). The line that fits `heights` best is 0.7 + 2.2 t.
const ws::CsrMatrix<double> line{.rows = 4,
                                 .cols = 2,
                                 .offsets = {0, 1, 3, 5, 7},
                                 .columns = {0, 0, 1, 0, 1, 0, 1},
                                 .values = {1, 1, 1, 1, 2, 1, 3}};
const Vector heights{1, 3, 4, 8};
const Vector best{0.7, 2.2};

Vector fit(const ws::SolveOptions& options) {
  Vector x(2);
  EXPECT_TRUE(ws::Solver(line).solve(heights, x, options).has_answer());
  return x;
}

Vector dense(const ws::CsrMatrix<double>& a) {
  Vector elements(a.rows * a.cols);
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; ++k)
      elements[i * a.cols + a.columns[k]] = a.values[k];
  }
  return elements;
}

TEST(Release, EnumeratorsKeepTheirValuesAndNames) {
  using ws::Backend, ws::ErrorKind, ws::Method, ws::Preconditioner, ws::ScalarType, ws::Status,
      ws::StoppingTest, ws::Verdict;
  const auto numbered = [](auto... values) {
    EXPECT_TRUE(count_from_zero({values...})) << names(values...);
    return names(values...);
  };
  EXPECT_EQ(numbered(Backend::automatic, Backend::cpu, Backend::cusparse, Backend::cuda),
            "auto cpu cusparse cuda");
  EXPECT_EQ(numbered(Method::automatic, Method::landweber, Method::lsqr, Method::lsmr, Method::cgls,
                     Method::cg, Method::bicgstab),
            "auto landweber lsqr lsmr cgls cg bicgstab");
  EXPECT_EQ(numbered(Preconditioner::none, Preconditioner::diagonal), "none diagonal");
  EXPECT_EQ(numbered(Status::converged, Status::completed, Status::noise_level, Status::precision_limit,
                     Status::iteration_limit, Status::time_limit, Status::diverged, Status::breakdown,
                     Status::cancelled),
            "converged completed noise_level precision_limit iteration_limit time_limit diverged breakdown "
            "cancelled");
  EXPECT_EQ(numbered(StoppingTest::residual, StoppingTest::normal_residual), "residual normal_residual");
  EXPECT_EQ(numbered(ScalarType::float32, ScalarType::float64, ScalarType::complex64, ScalarType::complex128),
            "float32 float64 complex64 complex128");
  EXPECT_EQ(numbered(Verdict::passed, Verdict::failed, Verdict::skipped), "passed failed skipped");
  static_assert(
      count_from_zero({ErrorKind::invalid_input, ErrorKind::device, ErrorKind::memory, ErrorKind::disk}));
  static_assert(count_from_zero({ws::Memory::host, ws::Memory::device}));
  static_assert(count_from_zero({ws::BarrierConvention::log, ws::BarrierConvention::half_log}));
  static_assert(count_from_zero({ws::Boundary::neumann, ws::Boundary::dirichlet}));
  static_assert(count_from_zero({ws::Reduce::sum, ws::Reduce::product}));
  static_assert(ws::Scalar<float> && ws::ComplexScalar<std::complex<double>>);
  static_assert(ws::scalar_type_of<std::complex<float>> == ScalarType::complex64);
  static_assert(ws::max_dimension >= 2'130'706'431 && ws::max_stencil_axes >= 8);
}

TEST(Release, TheReadmesExample) {
  using C = std::complex<float>;
  warpsolve::Solver solver(warpsolve::read_matrix<C>(WARPSOLVE_SOURCE_DIR "/data/sample_A.mtx"));
  std::vector<C> x(solver.cols());
  const warpsolve::Summary summary =
      solver.solve(warpsolve::read_vector<C>(WARPSOLVE_SOURCE_DIR "/data/sample_b.mtx"), x);
  EXPECT_EQ(to_string(summary.status), "converged");
  EXPECT_NEAR(summary.residual_norm, 0.817752, 1e-4);
  EXPECT_TRUE(summary.has_answer());
}

TEST(Release, EveryOptionInItsOrder) {
  const ws::SolverOptions setup{.backend = ws::Backend::cpu,
                                .threads = 1,
                                .deterministic = true,
                                .device = optional<int>{},
                                .stream = optional<ws::Stream>{},
                                .expected_iterations = optional<int64_t>{1},
                                .device_memory_limit = optional<std::size_t>{}};
  const Vector weights{2, 1, 1, 0};
  const Vector upper{9, 1};
  std::vector<ws::Progress> seen;
  const ws::SolveOptions options{.method = ws::Method::landweber,
                                 .tolerance = 1e-3,
                                 .max_iterations = 10,
                                 .iterations = 1,
                                 .time_limit = 600.0,
                                 .step = 0.1,
                                 .momentum = 0.0,
                                 .damp = 0.5,
                                 .weights = weights,
                                 .l1 = 1,
                                 .lower = 0.0,
                                 .upper = upper,
                                 .cones = std::span<const int64_t>{},
                                 .noise = optional<double>{},
                                 .precondition = ws::Preconditioner::none,
                                 .start_from_x = true,
                                 .record_history = true,
                                 .on_progress = [&](const ws::Progress& at) { seen.push_back(at); },
                                 .cancel = std::stop_token{}};
  setup.validate();
  options.validate();
  EXPECT_TRUE(options.weights && !options.weights.is_sirt() && options.lower.value() == 0.0 && options.upper);

  Vector x{1, 0};
  const ws::Summary summary = ws::Solver<double>(line, setup).solve(heights, x, options);
  // The gradient step leads to (1.475, 0.8), and l1 takes 0.1 from each.
  EXPECT_THAT(x, near({1.375, 0.7}));
  EXPECT_EQ(summary.status, ws::Status::completed);
  EXPECT_EQ(summary.step, 0.1);
  EXPECT_EQ(summary.history.size(), 1U);
  ASSERT_FALSE(seen.empty());
  EXPECT_EQ(seen.back().iteration, 1);
}

TEST(Release, OptionsOneAtATime) {
  const std::array<int64_t, 1> sizes{2};
  EXPECT_THAT(fit({.cones = sizes}), near({1.7, 1.7}, 1e-7));
  EXPECT_THAT(fit({.upper = 1.5}), near({1.5, 1.5}, 1e-7));
  EXPECT_THAT(fit({.weights = ws::sirt}), near({26.0 / 29, 60.0 / 29}, 1e-7));
  EXPECT_THAT(fit({.precondition = ws::Preconditioner::diagonal}), near(best));

  const std::stop_source stop;
  stop.request_stop();
  Vector x(2);
  EXPECT_EQ(ws::Solver(line).solve(heights, x, {.cancel = stop.get_token()}).status, ws::Status::cancelled);
}

// First iterates lie along A^H b = (16, 35). A preconditioner that nobody named would turn them.
TEST(Release, NoPreconditionerIsAdded) {
  const auto along = [](double length) { return near({16 * length, 35 * length}); };
  const double least_residual = 1481.0 / 24894;
  EXPECT_THAT(fit({.method = ws::Method::lsqr, .tolerance = 0.2}), along(least_residual));
  EXPECT_THAT(fit({.method = ws::Method::cgls, .iterations = 1}), along(least_residual));
  EXPECT_THAT(fit({.method = ws::Method::lsmr, .iterations = 1}), along(24894.0 / 418472));
  EXPECT_THAT(fit({.noise = 2.0}), along(least_residual));
  const Vector x = fit({.iterations = 1});
  EXPECT_THAT(x, along(x[0] / 16));
}

TEST(Release, ResultsKeepTheirMembers) {
  Vector x(2);
  const ws::Summary s =
      ws::Solver(line).solve(heights, x, {.method = ws::Method::lsmr, .record_history = true});
  const ws::Setup& u = s.setup;
  const ws::Progress& p = s.history.at(0);
  // Callers build these too, for verify() and in their own tests.
  const ws::Summary copy{.status = s.status,
                         .stopped_by = s.stopped_by,
                         .warnings = s.warnings,
                         .method = s.method,
                         .abandoned_method = s.abandoned_method,
                         .setup = {.backend = u.backend,
                                   .device = u.device,
                                   .plan = u.plan,
                                   .scalar = u.scalar,
                                   .rows = u.rows,
                                   .cols = u.cols,
                                   .nnz = u.nnz,
                                   .matrix_bytes = u.matrix_bytes,
                                   .peak_device_bytes = u.peak_device_bytes,
                                   .seconds = u.seconds,
                                   .local_rows = u.local_rows,
                                   .ranks = u.ranks},
                         .iterations = s.iterations,
                         .tolerance = s.tolerance,
                         .rhs_norm = s.rhs_norm,
                         .residual_norm = s.residual_norm,
                         .normal_residual_norm = s.normal_residual_norm,
                         .solution_norm = s.solution_norm,
                         .matrix_norm = s.matrix_norm,
                         .condition_estimate = s.condition_estimate,
                         .step = s.step,
                         .step_was_reduced = s.step_was_reduced,
                         .seconds = s.seconds,
                         .history = {{.iteration = p.iteration,
                                      .residual_norm = p.residual_norm,
                                      .normal_residual_norm = p.normal_residual_norm,
                                      .column = p.column}}};
  EXPECT_TRUE(are<double>(s.tolerance, s.rhs_norm, s.residual_norm, s.normal_residual_norm, s.solution_norm,
                          s.seconds, u.seconds, p.residual_norm, p.normal_residual_norm));
  EXPECT_TRUE(are<optional<double>>(s.matrix_norm, s.condition_estimate, s.step));
  EXPECT_TRUE(are<int64_t>(s.iterations, u.rows, u.cols, u.nnz, u.local_rows, p.iteration));
  EXPECT_TRUE(are<std::size_t>(u.matrix_bytes, u.peak_device_bytes, p.column));
  EXPECT_TRUE(are<std::string>(u.device, u.plan) && are<std::vector<std::string>>(s.warnings));

  EXPECT_EQ(names(s.status, s.stopped_by.value(), s.method, u.backend, u.scalar),
            "converged normal_residual lsmr cpu float64");
  EXPECT_FALSE(s.abandoned_method.has_value() || s.step.has_value() || s.step_was_reduced);
  EXPECT_THAT((std::array<int64_t, 6>{u.rows, u.cols, u.nnz, u.local_rows, u.ranks, s.iterations}),
              ElementsAre(4, 2, 7, 4, 1, 2));
  EXPECT_EQ(s.tolerance, 1e-10);
  EXPECT_THAT((Vector{s.rhs_norm, s.residual_norm, s.normal_residual_norm, s.solution_norm}),
              near({std::sqrt(90.0), std::sqrt(1.8), 0, std::hypot(0.7, 2.2)}));
  EXPECT_TRUE(ws::verify(line, heights, x, copy, {.method = ws::Method::lsmr}).passed());
}

TEST(Release, SolverMembers) {
  const std::array<std::int32_t, 5> offsets{1, 2, 4, 6, 8};
  const std::array<int64_t, 7> columns{1, 1, 2, 1, 2, 1, 2};
  const ws::CsrView<double> view = ws::csr_view(4, 2, offsets, columns, line.values, 1);
  EXPECT_TRUE(view.rows() == 4 && view.cols() == 2 && view.nnz() == 7 && view.memory() == ws::Memory::host);
  ws::Solver first(view, {.threads = 1});
  ws::Solver<double> solver = std::move(first);
  EXPECT_THAT((std::array{solver.rows(), solver.cols(), solver.local_rows(), solver.setup().nnz}),
              ElementsAre(4, 2, 4, 7));
  EXPECT_NEAR(solver.matrix_norm(), 4.1, 0.05);
  EXPECT_LT(solver.adjoint_error(), 1e-12);

  Vector x(2);
  Vector y(4);
  solver.multiply(best, y);
  solver.multiply_adjoint(std::span(heights), std::span(x));
  EXPECT_THAT(y, near({0.7, 2.9, 5.1, 7.3}));
  EXPECT_THAT(x, near({16, 35}));

  const Vector b{1, 3, 4, 8, -1, 0, 1, 2, 3};
  Vector both(4);
  const ws::Columns<const double> rhs = ws::columns(b, 2, 5);
  const std::vector<ws::Summary> summaries =
      solver.solve_many(rhs, ws::columns(both, 2), {.tolerance = 1e-12});
  EXPECT_THAT(both, near({0.7, 2.2, 0, 1}));
  EXPECT_THAT(
      ws::verify_many(line, rhs, ws::columns(both, 2), summaries, {.tolerance = 1e-12}),
      testing::AllOf(testing::SizeIs(2), testing::Each(testing::Property(&ws::Verification::passed, true))));

  ws::CsrMatrix<double> doubled = line;
  for (double& value : doubled.values) value *= 2;
  solver.replace_values(ws::csr_view(doubled));
  EXPECT_TRUE(solver.solve(heights, x).has_answer());
  EXPECT_THAT(x, near({0.35, 1.1}));
}

TEST(Release, Operators) {
  ws::Solver entries(line);
  ws::Solver solver(ws::HostOperator<double>{
      .rows = 4,
      .cols = 2,
      .forward = [&](std::span<const double> in, std::span<double> out) { entries.multiply(in, out); },
      .adjoint = [&](auto in, auto out) { entries.multiply_adjoint(in, out); }});
  Vector x(2);
  EXPECT_TRUE(solver.solve(heights, x).has_answer());
  EXPECT_THAT(x, near(best));
}

TEST(Release, Errors) {
  static_assert(std::derived_from<ws::Error, std::runtime_error>);
  EXPECT_STREQ(ws::Error(ws::ErrorKind::disk, "full").what(), "full");
  const auto refused =
      testing::Throws<ws::Error>(testing::Property(&ws::Error::kind, ws::ErrorKind::invalid_input));
  EXPECT_THAT([] { ws::SolveOptions{.damp = -1}.validate(); }, refused);
  EXPECT_THAT([] { ws::read_matrix<float>("no such file.mtx"); }, refused);
}

TEST(Release, Verify) {
  const Vector start{1, 1};
  Vector x = start;
  const ws::SolveOptions options{.iterations = 5, .start_from_x = true};
  const ws::Summary summary = ws::Solver(line).solve(heights, x, options);
  const ws::Verification result = ws::verify(line, heights, x, summary, options, start);
  EXPECT_TRUE(result.passed());
  EXPECT_THAT((Vector{result.residual_norm, result.normal_residual_norm}),
              near({summary.residual_norm, summary.normal_residual_norm}));
  std::vector<std::string> measured;
  for (const ws::Check& check : result.checks) {
    if (check.verdict == ws::Verdict::passed && check.figure <= check.allowance && !check.note.empty())
      measured.push_back(check.name);
  }
  EXPECT_THAT(measured, testing::IsSupersetOf(
                            {"solution_norm", "residual_norm", "normal_residual_norm", "status", "replay"}));
  EXPECT_FALSE(ws::verify(line, heights, start, summary, options, start).passed());
}

TEST(Release, Files) {
  std::string folder = testing::TempDir() + "warpsolve-release-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  for (const char* name : {"/A.mtx", "/A.npz", "/A.npy", "/A.mtx.gz"}) {
    ws::write_matrix(folder + name, line, 1);
    EXPECT_EQ(dense(ws::read_matrix<double>(folder + name, 1)), dense(line)) << name;
  }
  for (const char* name : {"/b.mtx", "/b.npz", "/b.npy", "/b.txt", "/b.csv"}) {
    ws::write_vector(folder + name, best, 1);
    EXPECT_EQ(ws::read_vector<double>(folder + name, 1), best) << name;
  }
  std::filesystem::remove_all(folder);
}

TEST(Release, Cones) {
  const ws::ConeOptions options{.backend = ws::Backend::cpu,
                                .convention = ws::BarrierConvention::half_log,
                                .threads = 1,
                                .device = optional<int>{},
                                .stream = optional<ws::Stream>{}};
  options.validate();
  EXPECT_NEAR(ws::Cones<float>::uniform(1, 2, options).barrier(std::array{5.F, 3.F}).total, -std::log(4.0),
              1e-6);

  ws::Cones<double> cones(std::array<int64_t, 1>{2});
  EXPECT_TRUE(cones.count() == 1 && cones.length() == 2 && cones.backend() == ws::Backend::cpu);
  EXPECT_THAT(cones.device_name(), testing::Not(testing::IsEmpty()));
  const Vector x{5, 3};
  const Vector d{0, 1};
  Vector e(2);
  Vector out(2);
  Vector value(1);
  const ws::BarrierValue barrier = cones.barrier(x, {.values = value, .gradient = out});
  EXPECT_TRUE(barrier.outside == 0 && barrier.first_outside == -1);
  EXPECT_THAT((Vector{barrier.total, value[0]}), near({-std::log(16.0), -std::log(16.0)}));
  EXPECT_THAT(out, near({-0.625, 0.375}));
  cones.barrier_along(x, d, Vector{1, -3}, out);
  EXPECT_THAT(out, near({-std::log(9.0), -std::log(25.0)}));
  EXPECT_THAT((Vector{cones.max_step(x, d), cones.margin(x)}), near({2, 2}));
  cones.gradient(x, out);
  EXPECT_THAT(out, near({-0.625, 0.375}));
  cones.hessian_product(x, x, out);
  EXPECT_THAT(out, near({0.625, -0.375}));
  cones.inverse_hessian_product(x, out, out);
  EXPECT_THAT(out, near(x));
  cones.project(d, out);
  EXPECT_THAT(out, near({0.5, 0.5}));
  cones.shift_inside(out);
  cones.shift_inside(out, 2);
  EXPECT_THAT(out, near({2.5, 0.5}));
  cones.jordan_product(x, d, out);
  EXPECT_THAT(out, near({3, 5}));
  cones.jordan_divide(x, out, out);
  EXPECT_THAT(out, near(d));

  Vector scaling(2);
  Vector lambda(2);
  cones.fill_identity(e);
  cones.nt_scaling(x, e, scaling, lambda);
  EXPECT_THAT(scaling, near({2, std::numbers::sqrt2 / 4}));
  cones.scaling_product(scaling, e, out);
  EXPECT_THAT(out, near(lambda));
  cones.inverse_scaling_product(scaling, x, out);
  EXPECT_THAT(out, near(lambda));
  cones.squared_scaling_product(scaling, e, out);
  EXPECT_THAT(out, near(x));
}

TEST(Release, Assembly) {
  ws::HostAssembler host(
      ws::AssemblyOptions{.threads = 1, .device = optional<int>{}, .stream = optional<ws::Stream>{}});
  const std::vector<int> indices{2, 1, 2};
  const ws::MatrixIn<ws::Memory::host, double> a =
      host.from_triplets(2, 2, indices, indices, Vector{1, 2, 3}, 1);
  EXPECT_THAT(dense(a), ElementsAre(2, 0, 0, 4));
  EXPECT_EQ(host.drop_below(a, 3).nnz(), 1);
  const ws::ValueCounts<ws::Memory::host, int> counted = host.count_values(indices);
  EXPECT_THAT(counted.values, ElementsAre(1, 2));
  EXPECT_THAT(counted.counts, ElementsAre(1, 2));

  Vector full{1, 5, -6, 2};
  std::vector<std::uint8_t> mask(4);
  EXPECT_THAT(dense(host.from_dense(2, 2, full, 5)), ElementsAre(0, 5, -6, 0));
  EXPECT_EQ(host.take_from_dense(2, 2, full, 5, mask).nnz(), 2);
  EXPECT_THAT(full, ElementsAre(1, 0, 0, 2));
  EXPECT_THAT(mask, ElementsAre(1, 0, 0, 1));

  const auto d = host.gradient<double>(ws::Grid(2));
  EXPECT_THAT(dense(host.stack_rows<double>({a, {d, 3}})), ElementsAre(2, 0, 0, 4, -3, 3));
  EXPECT_THAT(
      dense(host.laplacian<double>(ws::Grid(2), {.boundary = ws::Boundary::dirichlet, .spacing = {0.5}})),
      ElementsAre(-8, 4, 4, -8));
  EXPECT_THAT(dense(host.from_neighbours(Vector{0, 2}, 1, 5)), ElementsAre(0, 4, 4, 0));

  std::vector<Vector> buffers{{1}, {2, 3}};
  const ws::Segments<ws::Memory::host, double> segments = host.segments(buffers);
  ws::VectorIn<ws::Memory::host, double> packed = host.zeros<double>(static_cast<int64_t>(segments.length()));
  host.pack(segments, packed);
  EXPECT_THAT(packed, ElementsAre(1, 2, 3));
  host.fill(packed, 7);
  host.unpack(packed, segments);
  EXPECT_THAT(buffers[1], ElementsAre(7, 7));

  const ws::Grid<2> grid(2, 3);
  EXPECT_THAT(
      (std::array{grid.size(), grid.extent(1), grid.stride(0), grid.position({1, 1}), grid.index(5)[1]}),
      ElementsAre(6, 3, 3, 4, 2));
  Vector rows(6);
  ws::for_each(host, grid, [&](ws::GridIndex<2> at) { rows[at.position] = at.coordinates[0]; });
  EXPECT_THAT(rows, ElementsAre(0, 0, 0, 1, 1, 1));
  EXPECT_EQ(
      ws::transform_reduce<int64_t>(host, grid, ws::Reduce::product, [](auto at) { return at.position + 1; }),
      720);
}

TEST(Release, Devices) {
  EXPECT_THAT(std::string(ws::version()), testing::ContainsRegex("^[0-9]+\\.[0-9]+\\.[0-9]+"));
  const ws::Devices found = ws::find_devices();
  EXPECT_TRUE(found.supports(ws::Backend::cpu) && found.cpu_threads > 0 && !found.cpu_name.empty());
  EXPECT_EQ(found.gpus.empty(), !found.why_no_gpu.empty());
  const ws::Devices other{
      .built_with_cuda = true,
      .gpus = {{.index = 0, .name = "H100", .compute_capability = 90, .memory_bytes = 1}}};
  EXPECT_TRUE(other.supports(ws::Backend::cuda));
}

// What needs a GPU is only compiled.
static_assert(requires(ws::DeviceAssembler gpu, ws::DeviceVector<float> v, ws::DeviceCsrMatrix<float> a,
                       ws::DeviceOperator<float>::Apply apply, ws::Cones<float> cones,
                       ws::DeviceSpan<double> number, ws::DeviceSpan<ws::BarrierValue> value, float* address,
                       ws::Stream stream) {
  a = gpu.from_dense(1, 1, ws::DeviceSpan(address, 1), 1e-5);
  v = gpu.zeros<float>(a.rows + a.cols + a.nnz());
  { a.to_host() } -> std::same_as<ws::CsrMatrix<float>>;
  { v.to_host() } -> std::same_as<std::vector<float>>;
  ws::csr_view(1, 1, a.offsets.span(), a.columns.span(), a.values.span());
  ws::Solver(a).solve(v.span(), v.span());
  ws::Solver(ws::DeviceOperator<float>{.rows = 1, .cols = 1, .forward = apply, .adjoint = apply});
  apply(ws::DeviceSpan<const float>(v.span().data(), v.size()), v.span(), stream);
  cones.barrier(v.span(), {}, value);
  cones.max_step(v.span(), v.span(), number);
  cones.margin(v.span(), number);
});

}  // namespace
