#!/usr/bin/env bash
# Uses warpsolve from outside the checkout, in one of the ways that the docs offer:
#   installed BUILD   its CPack archive, moved, through find_package and pkg-config
#   fetched           FetchContent from a git URL
#   pip               pip
# The last two compile this checkout where it stands, so that ccache can serve them from its own build.
set -euo pipefail
source=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$source/data" .
if command -v ccache >/dev/null; then export CMAKE_{CXX,CUDA}_COMPILER_LAUNCHER=ccache; fi

expect() {
  local pattern=$1 output
  output=$("${@:2}")
  grep -q -e "$pattern" <<<"$output" && return
  printf '%s printed no "%s":\n%s\n' "$2" "$pattern" "$output" >&2
  exit 1
}

readme_example() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/p" "$source/README.md" | grep -v '^```'; }

# Of the files as they stand, committed or not.
make_repository() {
  git init -q -b main repository
  (cd "$source" && cp -r CMakeLists.txt README.md pyproject.toml .gitignore apps cmake docs io kernels solver \
    "$scratch/repository")
  git -C repository add -A
  git -C repository -c user.name=test -c user.email=test@localhost commit -q -m "A copy"
}

copy_consumer() {
  cp -r "$source/tests/package/consumer" .
  cp "$source"/apps/examples/*.{c,cpp,cu} consumer
  readme_example cpp >consumer/readme.cpp
}

build_consumer() {
  cmake -S consumer -B built "$@"
  cmake --build built --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  expect '^converged' built/readme
  expect 'y = 0.700 + 2.200 t' built/fit_line
  expect 'barrier: -2.7726' built/fit_line
}

case $1 in
  installed)
    cpack --config "$2/CPackConfig.cmake" -B archive
    tar -xf archive/warpsolve-*.tar.gz
    mv warpsolve-* moved
    if grep -rF -e "$source" -e cudart -e CUDA:: --include='*.cmake' --include='*.pc' moved; then exit 1; fi
    copy_consumer
    nvcc=$(sed -n 's/^CMAKE_CUDA_COMPILER:[A-Z]*=\(\/.*\)/\1/p' "$2/CMakeCache.txt")
    build_consumer -DCMAKE_PREFIX_PATH="$scratch/moved" ${nvcc:+"-DCMAKE_CUDA_COMPILER=$nvcc"}
    expect converged moved/bin/warpsolve solve data/sample_A.mtx data/sample_b.mtx
    if readelf -d moved/lib*/libwarpsolve.so moved/bin/warpsolve | grep libmpi; then exit 1; fi
    if [[ -e moved/bin/warpsolve-mpi ]]; then expect '^converged' built/mpi_rows data/sample_A.mtx; fi
    PKG_CONFIG_PATH=$(dirname "$(find "$scratch/moved" -name warpsolve.pc)")
    export PKG_CONFIG_PATH
    read -ra flags < <(pkg-config --cflags --libs warpsolve)
    cc -std=c99 -pedantic-errors consumer/fit_line.c "${flags[@]}" -o plain
    LD_LIBRARY_PATH=$(pkg-config --variable=libdir warpsolve) expect 'y = 0.700' ./plain
    ;;
  fetched)
    make_repository
    copy_consumer
    cmake -S consumer -B cloned -DREPOSITORY="file://$scratch/repository" -DWARPSOLVE_CUDA=OFF
    build_consumer -DREPOSITORY="file://$scratch/repository" -DFETCHCONTENT_SOURCE_DIR_WARPSOLVE="$source" \
      -DCMAKE_BUILD_TYPE=Release -DWARPSOLVE_CUDA_ARCHITECTURES="${WARPSOLVE_CUDA_ARCHITECTURES:-}"
    ;;
  pip)
    python3 -m venv environment
    export CXX=${CXX:-c++} # Python's own spelling of the compiler would miss the cache.
    environment/bin/pip install --quiet "$source" scipy
    readme_example python >example.py
    expect '^converged' environment/bin/python example.py
    expect converged environment/bin/warpsolve solve data/sample_A.mtx data/sample_b.mtx
    ls environment/lib/*/site-packages/warpsolve/{py.typed,_native.pyi}
    ;;
  *) exit 2 ;;
esac
