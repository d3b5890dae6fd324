# Ridgeline with the libraries and tools that it drives, for amd64 or arm64. From the repository's root:
#
#   docker build -f deploy/Dockerfile -t ridgeline .
#   docker build -f deploy/Dockerfile -t ridgeline --build-arg EFA=1 .

ARG GO_VERSION=1.26.8
ARG UBUNTU_VERSION=24.04
ARG CUDA_VERSION=12.9.1
# NVIDIA's repository must have this NCCL for that CUDA's major and minor version.
ARG NCCL_VERSION=2.28.9-1
ARG NVSHMEM_VERSION=3.4.5-1
# A tag of perftest's repository.
ARG PERFTEST_VERSION=perftest-26.01.5

# 1 adds libfabric, aws-ofi-nccl and GDRCopy, for AWS.
ARG EFA=0
ARG EFA_INSTALLER_VERSION=1.44.0
ARG AWS_OFI_NCCL_VERSION=1.17.2
ARG GDRCOPY_VERSION=2.5.1

# NVIDIA's images set a variable NCCL_VERSION, which would hide the argument.
ARG NCCL_WANTED=${NCCL_VERSION}

FROM golang:${GO_VERSION}-bookworm AS ridgeline
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY LICENSE ./
COPY deploy/notices.sh deploy/
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -o /out/bin/ridgeline ./cmd/ridgeline \
 && install -D -m 644 LICENSE /out/share/doc/ridgeline/LICENSE \
 && deploy/notices.sh >/out/share/doc/ridgeline/NOTICES

FROM nvcr.io/nvidia/cuda:${CUDA_VERSION}-devel-ubuntu${UBUNTU_VERSION} AS tools
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update \
 && apt-get install -y --no-install-recommends autoconf automake ca-certificates curl git libtool make pkg-config \
      libhwloc-dev libibumad-dev libibverbs-dev libpci-dev librdmacm-dev
ARG PERFTEST_VERSION
RUN git clone --depth 1 --branch "$PERFTEST_VERSION" https://github.com/linux-rdma/perftest.git /src/perftest
COPY deploy/image/perftest.sh /src/
RUN /src/perftest.sh /src/perftest /usr/local/cuda /out

FROM tools AS tools-efa0

FROM tools AS tools-efa1
ARG EFA_INSTALLER_VERSION
COPY deploy/image/efa.sh deploy/image/efa-plugin.sh /src/
RUN /src/efa.sh "$EFA_INSTALLER_VERSION"
ARG AWS_OFI_NCCL_VERSION
ARG GDRCOPY_VERSION
RUN /src/efa-plugin.sh "$AWS_OFI_NCCL_VERSION" "$GDRCOPY_VERSION" /out

FROM tools-efa${EFA} AS built

FROM nvcr.io/nvidia/cuda:${CUDA_VERSION}-runtime-ubuntu${UBUNTU_VERSION} AS runtime-efa0
ARG DEBIAN_FRONTEND=noninteractive
ARG NCCL_WANTED
ARG NVSHMEM_VERSION
# CUDA_VERSION is here the base image's variable.
RUN apt-get update \
 && apt-get install -y --no-install-recommends --allow-change-held-packages --allow-downgrades \
      "libnccl2=$NCCL_WANTED+cuda${CUDA_VERSION%.*}" "libnvshmem3-cuda-${CUDA_VERSION%%.*}=$NVSHMEM_VERSION" \
      ca-certificates curl ibverbs-providers ibverbs-utils libfftw3-single3 libhwloc15 libibumad3 libopenblas0-pthread \
      libpci3 librdmacm1 numactl \
 && echo "/usr/lib/$(uname -m)-linux-gnu/nvshmem/${CUDA_VERSION%%.*}" >/etc/ld.so.conf.d/nvshmem.conf \
 && rm -rf /var/lib/apt/lists/*
ENV NCCL_VERSION=${NCCL_WANTED}

FROM runtime-efa0 AS runtime-efa1
ARG EFA_INSTALLER_VERSION
COPY deploy/image/efa.sh /tmp/
RUN /tmp/efa.sh "$EFA_INSTALLER_VERSION" && rm /tmp/efa.sh
ENV PATH=/opt/amazon/efa/bin:${PATH} NCCL_NET_PLUGIN=ofi

FROM runtime-efa${EFA}
COPY --from=built /out/ /usr/local/
COPY --from=ridgeline /out/ /usr/local/
RUN ldconfig && ridgeline --version
WORKDIR /results
# No entry point, so that one command line suits docker, pyxis and Kubernetes.
ENTRYPOINT []
CMD ["ridgeline", "run"]
