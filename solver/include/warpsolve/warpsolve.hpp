// The whole interface, but for <warpsolve/eigen.hpp> and <warpsolve/cusparse.hpp>, which need those
// libraries.
#pragma once

#include <warpsolve/assembly.hpp>
#include <warpsolve/columns.hpp>
#include <warpsolve/cones.hpp>
#include <warpsolve/csr.hpp>
#include <warpsolve/devices.hpp>
#include <warpsolve/error.hpp>
#include <warpsolve/files.hpp>
#include <warpsolve/grid_loops.hpp>
#include <warpsolve/operator.hpp>
#include <warpsolve/options.hpp>
#include <warpsolve/problem.hpp>
#include <warpsolve/solver.hpp>
#include <warpsolve/summary.hpp>
#include <warpsolve/verify.hpp>
