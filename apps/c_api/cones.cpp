#include <string>
#include <tuple>
#include <variant>
#include <warpsolve/cones.hpp>

#include "apps/c_api/arrays.hpp"
#include "apps/c_api/boundary.hpp"
#include "apps/c_api/options.hpp"

using namespace warpsolve;
using namespace warpsolve::c_api;

struct warpsolve_cones {
  template <class T>
  explicit warpsolve_cones(Cones<T> made)
      : count(made.count()),
        length(made.length()),
        backend(to_string(made.backend())),
        device(made.device_name()),
        cones(std::move(made)) {}

  std::int64_t count;
  std::int64_t length;
  std::string backend;
  std::string device;
  std::variant<Cones<float>, Cones<double>> cones;
};

namespace {

template <class T>
detail::ArrayParameter<T> parameter(const warpsolve_array& array, const char* name) {
  const auto [data, size, memory] = operand<T>(array, scalar_type_of<std::remove_const_t<T>>, name);
  if (memory == Memory::host) return std::span(data, size);
  return DeviceSpan(data, size);
}

/// Runs work(cones, in, out), where the last two check an array as an input or an output.
template <class Work>
warpsolve_code with(warpsolve_cones* handle, Work work) {
  const auto run = [&]<class T>(Cones<T>& cones) { work(cones, &parameter<const T>, &parameter<T>); };
  return guarded([&] { std::visit(run, present(handle, "cones").cones); });
}

/// `make` takes a value of the scalar type, and the options.
template <class Make>
warpsolve_code create_cones(warpsolve_cones** cones, std::int32_t type, const warpsolve_options* given,
                            Make make) {
  return create(cones, [&] {
    const SolverOptions& where = or_defaults(given).settings.solver;
    const ConeOptions options{.backend = where.backend,
                              .convention = or_defaults(given).convention,
                              .threads = where.threads,
                              .device = where.device,
                              .stream = where.stream};
    return real_scalar_of(type, "the cones") == ScalarType::float32
               ? warpsolve_cones(make(float{}, options))
               : warpsolve_cones(make(double{}, options));
  });
}

}  // namespace

warpsolve_code warpsolve_cones_create(warpsolve_cones** cones, int32_t type, warpsolve_array sizes,
                                      const warpsolve_options* options) {
  return create_cones(cones, type, options, [&]<class T>(T, const ConeOptions& chosen) {
    return Cones<T>(host_integers(sizes, "the cones' sizes"), chosen);
  });
}

warpsolve_code warpsolve_cones_create_uniform(warpsolve_cones** cones, int32_t type, int64_t count,
                                              int64_t size, const warpsolve_options* options) {
  return create_cones(cones, type, options, [&]<class T>(T, const ConeOptions& chosen) {
    return Cones<T>::uniform(count, size, chosen);
  });
}

warpsolve_code warpsolve_cones_create_product(warpsolve_cones** cones, int32_t type, int64_t free_count,
                                              int64_t zero_count, int64_t nonnegative_count,
                                              warpsolve_array sizes, const warpsolve_options* options) {
  return create_cones(cones, type, options, [&]<class T>(T, const ConeOptions& chosen) {
    return Cones<T>::product(
        {free_count, zero_count, nonnegative_count, host_integers(sizes, "the cones' sizes")}, chosen);
  });
}

void warpsolve_cones_destroy(warpsolve_cones* cones) { delete cones; }

warpsolve_code warpsolve_cones_number(const warpsolve_cones* cones, const char* name, double* value) {
  return guarded(
      [&] { look_up(name, value, {{"count", present(cones, "cones").count}, {"length", cones->length}}); });
}

warpsolve_code warpsolve_cones_text(const warpsolve_cones* cones, const char* name, const char** value) {
  return guarded([&] {
    look_up(name, value,
            {{"backend", present(cones, "cones").backend.c_str()}, {"device", cones->device.c_str()}});
  });
}

warpsolve_code warpsolve_cones_barrier(warpsolve_cones* cones, warpsolve_array x,
                                       const warpsolve_array* values, const warpsolve_array* gradient,
                                       warpsolve_barrier* result) {
  return with(cones, [&]<class T>(Cones<T>& c, auto in, auto out) {
    warpsolve_barrier& barrier = present(result, "result");
    typename Cones<T>::BarrierOutputs outputs;
    if (values != nullptr) outputs.values = out(*values, "values");
    if (gradient != nullptr) outputs.gradient = out(*gradient, "gradient");
    const auto [total, outside, first_outside] = c.barrier(in(x, "x"), outputs);
    barrier = {total, outside, first_outside};
  });
}

warpsolve_code warpsolve_cones_barrier_along(warpsolve_cones* cones, warpsolve_array x, warpsolve_array d,
                                             warpsolve_array steps, warpsolve_array totals) {
  return with(cones, [&](auto& c, auto in, auto) {
    c.barrier_along(in(x, "x"), in(d, "d"), host_doubles(steps, "steps"),
                    parameter<double>(totals, "totals"));
  });
}

warpsolve_code warpsolve_cones_max_step(warpsolve_cones* cones, warpsolve_array x, warpsolve_array d,
                                        double* step) {
  return with(cones,
              [&](auto& c, auto in, auto) { present(step, "step") = c.max_step(in(x, "x"), in(d, "d")); });
}

warpsolve_code warpsolve_cones_margin(warpsolve_cones* cones, warpsolve_array x, double* margin) {
  return with(cones, [&](auto& c, auto in, auto) { present(margin, "margin") = c.margin(in(x, "x")); });
}

warpsolve_code warpsolve_cones_shift_inside(warpsolve_cones* cones, warpsolve_array x, double margin) {
  return with(cones, [&](auto& c, auto, auto out) { c.shift_inside(out(x, "x"), margin); });
}

warpsolve_code warpsolve_cones_fill_identity(warpsolve_cones* cones, warpsolve_array x) {
  return with(cones, [&](auto& c, auto, auto out) { c.fill_identity(out(x, "x")); });
}

warpsolve_code warpsolve_cones_gradient(warpsolve_cones* cones, warpsolve_array x, warpsolve_array gradient) {
  return with(cones, [&](auto& c, auto in, auto out) { c.gradient(in(x, "x"), out(gradient, "gradient")); });
}

warpsolve_code warpsolve_cones_project(warpsolve_cones* cones, warpsolve_array x,
                                       warpsolve_array projection) {
  return with(cones,
              [&](auto& c, auto in, auto out) { c.project(in(x, "x"), out(projection, "projection")); });
}

warpsolve_code warpsolve_cones_hessian_product(warpsolve_cones* cones, warpsolve_array x, warpsolve_array v,
                                               warpsolve_array product) {
  return with(cones, [&](auto& c, auto in, auto out) {
    c.hessian_product(in(x, "x"), in(v, "v"), out(product, "product"));
  });
}

warpsolve_code warpsolve_cones_inverse_hessian_product(warpsolve_cones* cones, warpsolve_array x,
                                                       warpsolve_array v, warpsolve_array product) {
  return with(cones, [&](auto& c, auto in, auto out) {
    c.inverse_hessian_product(in(x, "x"), in(v, "v"), out(product, "product"));
  });
}

warpsolve_code warpsolve_cones_nt_scaling(warpsolve_cones* cones, warpsolve_array s, warpsolve_array z,
                                          warpsolve_array scaling, warpsolve_array lambda) {
  return with(cones, [&](auto& c, auto in, auto out) {
    c.nt_scaling(in(s, "s"), in(z, "z"), out(scaling, "scaling"), out(lambda, "lambda"));
  });
}

warpsolve_code warpsolve_cones_scaling_product(warpsolve_cones* cones, warpsolve_array scaling,
                                               warpsolve_array v, warpsolve_array product) {
  return with(cones, [&](auto& c, auto in, auto out) {
    c.scaling_product(in(scaling, "scaling"), in(v, "v"), out(product, "product"));
  });
}

warpsolve_code warpsolve_cones_inverse_scaling_product(warpsolve_cones* cones, warpsolve_array scaling,
                                                       warpsolve_array v, warpsolve_array product) {
  return with(cones, [&](auto& c, auto in, auto out) {
    c.inverse_scaling_product(in(scaling, "scaling"), in(v, "v"), out(product, "product"));
  });
}

warpsolve_code warpsolve_cones_squared_scaling_product(warpsolve_cones* cones, warpsolve_array scaling,
                                                       warpsolve_array v, warpsolve_array product) {
  return with(cones, [&](auto& c, auto in, auto out) {
    c.squared_scaling_product(in(scaling, "scaling"), in(v, "v"), out(product, "product"));
  });
}

warpsolve_code warpsolve_cones_scaling_pattern(warpsolve_cones* cones, int64_t* rows, const int64_t** offsets,
                                               const int32_t** columns) {
  return with(cones, [&](auto& c, auto, auto) {
    const auto outputs =
        std::tie(present(rows, "rows"), present(offsets, "offsets"), present(columns, "columns"));
    const CsrPattern pattern = c.scaling_pattern();
    std::get<0>(outputs) = std::ssize(pattern.offsets) - 1;
    std::get<1>(outputs) = pattern.offsets.data();
    std::get<2>(outputs) = pattern.columns.data();
  });
}

warpsolve_code warpsolve_cones_scaling_values(warpsolve_cones* cones, warpsolve_array scaling,
                                              warpsolve_array values) {
  return with(cones, [&](auto& c, auto in, auto out) {
    c.scaling_values(in(scaling, "scaling"), out(values, "values"));
  });
}

warpsolve_code warpsolve_cones_jordan_product(warpsolve_cones* cones, warpsolve_array x, warpsolve_array y,
                                              warpsolve_array product) {
  return with(cones, [&](auto& c, auto in, auto out) {
    c.jordan_product(in(x, "x"), in(y, "y"), out(product, "product"));
  });
}

warpsolve_code warpsolve_cones_jordan_divide(warpsolve_cones* cones, warpsolve_array x, warpsolve_array y,
                                             warpsolve_array quotient) {
  return with(cones, [&](auto& c, auto in, auto out) {
    c.jordan_divide(in(x, "x"), in(y, "y"), out(quotient, "quotient"));
  });
}
