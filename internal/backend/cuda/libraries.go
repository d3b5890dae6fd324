package cuda

import (
	"ridgeline/internal/backend/cuda/cublas"
	"ridgeline/internal/backend/cuda/cufft"
	"ridgeline/internal/backend/cuda/cusparse"
	"ridgeline/internal/backend/cuda/nccl"
	"ridgeline/internal/backend/cuda/nvshmem"
	"ridgeline/internal/device"
)

// Libraries are those that the backend uses where they are present.
var Libraries = []device.Library{
	{Name: "NCCL", Path: nccl.Path},
	{Name: "cuBLAS", Path: cublas.Path},
	{Name: "cuSPARSE", Path: cusparse.Path},
	{Name: "cuFFT", Path: cufft.Path},
	{Name: "NVSHMEM", Path: nvshmem.Path},
}
