// What the imaging terms and methods cost on a GPU, beside a plain iteration of Landweber.
#pragma once

#include "apps/bench/methods.hpp"

namespace warpsolve::bench {

MethodResult time_total_variation(const workloads::Workload& workload, Backend backend, Card& card);
MethodResult time_real_x(const workloads::Workload& workload, Backend backend, Card& card);
MethodResult time_subsets(const workloads::Workload& workload, Backend backend, Card& card);

}  // namespace warpsolve::bench
