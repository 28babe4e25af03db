// The functions of cuSPARSE that we call. Only its own back end needs it.
#pragma once

#include <cusparse.h>

#include "kernels/cuda/optional_library.hpp"

namespace warpsolve::detail::cuda {

struct Cusparse {
  OptionalLibrary library{"cusparse", CUSPARSE_VER_MAJOR};
  decltype(cusparseCreate)* create = library.find<decltype(cusparseCreate)>("cusparseCreate");
  decltype(cusparseDestroy)* destroy = library.find<decltype(cusparseDestroy)>("cusparseDestroy");
  decltype(cusparseSetStream)* set_stream = library.find<decltype(cusparseSetStream)>("cusparseSetStream");
  decltype(cusparseGetErrorString)* error_string =
      library.find<decltype(cusparseGetErrorString)>("cusparseGetErrorString");
  decltype(cusparseCreateConstCsr)* create_csr =
      library.find<decltype(cusparseCreateConstCsr)>("cusparseCreateConstCsr");
  decltype(cusparseDestroySpMat)* destroy_csr =
      library.find<decltype(cusparseDestroySpMat)>("cusparseDestroySpMat");
  decltype(cusparseCreateDnVec)* create_vector =
      library.find<decltype(cusparseCreateDnVec)>("cusparseCreateDnVec");
  decltype(cusparseDestroyDnVec)* destroy_vector =
      library.find<decltype(cusparseDestroyDnVec)>("cusparseDestroyDnVec");
  decltype(cusparseDnVecSetValues)* set_vector =
      library.find<decltype(cusparseDnVecSetValues)>("cusparseDnVecSetValues");
  decltype(cusparseCreateDnMat)* create_block =
      library.find<decltype(cusparseCreateDnMat)>("cusparseCreateDnMat");
  decltype(cusparseDestroyDnMat)* destroy_block =
      library.find<decltype(cusparseDestroyDnMat)>("cusparseDestroyDnMat");
  decltype(cusparseSpMV)* spmv = library.find<decltype(cusparseSpMV)>("cusparseSpMV");
  decltype(cusparseSpMV_bufferSize)* spmv_buffer_size =
      library.find<decltype(cusparseSpMV_bufferSize)>("cusparseSpMV_bufferSize");
  decltype(cusparseSpMV_preprocess)* spmv_preprocess =
      library.find<decltype(cusparseSpMV_preprocess)>("cusparseSpMV_preprocess");
  decltype(cusparseSpMM)* spmm = library.find<decltype(cusparseSpMM)>("cusparseSpMM");
  decltype(cusparseSpMM_bufferSize)* spmm_buffer_size =
      library.find<decltype(cusparseSpMM_bufferSize)>("cusparseSpMM_bufferSize");
  decltype(cusparseSpMM_preprocess)* spmm_preprocess =
      library.find<decltype(cusparseSpMM_preprocess)>("cusparseSpMM_preprocess");
};

inline const Cusparse& cusparse() {
  static const Cusparse functions;
  return functions;
}

inline void destroy_cusparse(cusparseHandle_t handle) { cusparse().destroy(handle); }
inline void destroy_csr(cusparseConstSpMatDescr_t matrix) { cusparse().destroy_csr(matrix); }
inline void destroy_vector(cusparseDnVecDescr_t vector) { cusparse().destroy_vector(vector); }
inline void destroy_block(cusparseDnMatDescr_t block) { cusparse().destroy_block(block); }

}  // namespace warpsolve::detail::cuda
