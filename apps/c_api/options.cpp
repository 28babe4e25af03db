#include "apps/c_api/options.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <string>

#include "apps/c_api/arrays.hpp"
#include "apps/c_api/boundary.hpp"
#include "kernels/core/with_scalar.hpp"

namespace warpsolve::c_api {
namespace {

std::string hyphenated(std::string_view given) {
  std::string name(given);
  std::ranges::replace(name, '_', '-');
  return name;
}

const detail::Option& find_option(std::string_view given) {
  const std::string name = hyphenated(given);
  std::string names = "boundary, convention";
  for (const auto table : {detail::setup_options(), detail::solve_options(), detail::library_options()}) {
    for (const detail::Option& option : table) {
      // An array's type says that.
      if (option.name == "precision") continue;
      if (option.name == name) return option;
      names += fmt::format(", {}", option.name);
    }
  }
  refuse("'{}' is not one of the options {}", given, names);
}

void set(warpsolve_options& options, std::string_view name, std::string_view value) {
  if (name == "convention") {
    if (value != "log" && value != "half-log")
      refuse("convention: '{}' is neither 'log' nor 'half-log'", value);
    options.convention = value == "log" ? BarrierConvention::log : BarrierConvention::half_log;
    return;
  }
  if (name == "boundary") {
    if (value != "neumann" && value != "dirichlet")
      refuse("boundary: '{}' is neither 'neumann' nor 'dirichlet'", value);
    options.stencil.boundary = value == "neumann" ? Boundary::neumann : Boundary::dirichlet;
    return;
  }
  if (name == "spelling") {
    if (value != "name" && value != "keyword")
      refuse("spelling: '{}' is neither 'name' nor 'keyword'", value);
    options.settings.solve.spelling = value == "name" ? Spelling::name : Spelling::keyword;
    return;
  }
  const detail::Option& option = find_option(name);
  try {
    option.set(value, options.settings);
  } catch (const Error& error) {
    refuse("{}: {}", name, error.what());
  }
  if (name == "subsets") options.settings.solve.row_subsets = {};
}

template <class Term, class T>
Term view_as(detail::Operand<const T> array) {
  return array.memory == Memory::host ? Term(std::span(array.data, array.size))
                                      : Term(DeviceSpan(array.data, array.size));
}

/// From an array whose type and memory are known only now.
template <class Term>
Term real_term(const warpsolve_array& given, const char* name) {
  const ScalarType scalar = real_scalar_of(given.type, name);
  return scalar == ScalarType::float32 ? view_as<Term>(operand<const float>(given, scalar, name))
                                       : view_as<Term>(operand<const double>(given, scalar, name));
}

template <class Term>
Term scalar_term(const warpsolve_array& given, const char* name) {
  const ScalarType scalar = scalar_of(given.type, name);
  return detail::with_scalar(
      scalar, [&]<class T>(T /*scalar*/) { return view_as<Term>(operand<const T>(given, scalar, name)); });
}

void set_array(warpsolve_options& options, std::string_view given, const warpsolve_array& array) {
  SolveOptions& solve = options.settings.solve;
  const std::string name = hyphenated(given);
  // The table of options checks a list.
  const auto set_list = [&](const auto& list) { set(options, name, fmt::to_string(fmt::join(list, ","))); };
  if (name == "weights") {
    solve.weights = real_term<Weights>(array, "the weights");
  } else if (name == "lower") {
    solve.lower = real_term<Bound>(array, "the lower bounds");
  } else if (name == "upper") {
    solve.upper = real_term<Bound>(array, "the upper bounds");
  } else if (name == "damp-factors") {
    solve.damp_factors = real_term<ElementFactors>(array, "the factors of damp");
  } else if (name == "l1-factors") {
    solve.l1_factors = real_term<ElementFactors>(array, "the factors of l1");
  } else if (name == "prior") {
    solve.prior = scalar_term<Prior>(array, "the prior");
  } else if (name == "near-null") {
    solve.near_null = scalar_term<NearNull>(array, "the near-null vectors");
  } else if (name == "cones") {
    // To the solver that would mean no constraint.
    if (array.size == 0) refuse("the list of cones is empty");
    options.cones = host_integers(array, "the cones' sizes");
    solve.cones = options.cones;
  } else if (name == "subsets") {
    if (array.size == 0) refuse("the list of the rows' subsets is empty");
    options.row_subsets = host_integers(array, "the rows' subsets");
    solve.row_subsets = options.row_subsets;
    solve.subsets.reset();
  } else if (name == "shape") {
    set_list(host_integers(array, "the shape"));
  } else if (name == "dampings" || name == "noise") {
    set_list(host_doubles(array, name.c_str()));
  } else if (name == "spacing") {
    const std::span<double> spacing = host_doubles(array, "the spacing");
    options.stencil.spacing.assign(spacing.begin(), spacing.end());
  } else {
    refuse(
        "'{}' takes no array: only weights, lower, upper, damp-factors, l1-factors, prior, near-null, cones, "
        "subsets, shape, dampings, noise and spacing do",
        given);
  }
}

}  // namespace

const warpsolve_options& or_defaults(const warpsolve_options* options) {
  static const warpsolve_options defaults;
  return options != nullptr ? *options : defaults;
}

}  // namespace warpsolve::c_api

using namespace warpsolve::c_api;

warpsolve_code warpsolve_options_create(warpsolve_options** options) {
  return create(options, [] { return warpsolve_options{}; });
}

void warpsolve_options_destroy(warpsolve_options* options) { delete options; }

warpsolve_code warpsolve_options_set(warpsolve_options* options, const char* name, const char* value) {
  return guarded(
      [&] { set(present(options, "options"), text_of(name, "the name"), text_of(value, "the value")); });
}

warpsolve_code warpsolve_options_set_number(warpsolve_options* options, const char* name, double value) {
  return guarded(
      [&] { set(present(options, "options"), text_of(name, "the name"), fmt::format("{}", value)); });
}

warpsolve_code warpsolve_options_set_array(warpsolve_options* options, const char* name,
                                           warpsolve_array array) {
  return guarded([&] { set_array(present(options, "options"), text_of(name, "the name"), array); });
}

warpsolve_code warpsolve_options_set_stream(warpsolve_options* options, void* stream) {
  return guarded(
      [&] { present(options, "options").settings.solver.stream = static_cast<warpsolve::Stream>(stream); });
}

warpsolve_code warpsolve_options_set_progress(warpsolve_options* options, warpsolve_progress progress,
                                              void* context) {
  return guarded([&] {
    present(options, "options").progress = progress;
    options->progress_context = context;
  });
}

warpsolve_code warpsolve_options_set_prox(warpsolve_options* options, warpsolve_prox prox, int32_t memory,
                                          void* context) {
  return guarded([&] {
    present(options, "options").prox_memory = memory_of(memory, "the prox");
    options->prox = prox;
    options->prox_context = context;
  });
}
