"""Messages of the KVStore and of the parameter server behind it."""

from __future__ import annotations

from ....rules import faults
from .message_pattern import advised, refusal

MATCHERS = (
    refusal(
        "duplicate init of key",
        "A key of the KVStore is initialized twice",
        "Call kv.init once for each key, and give each Trainer or Module a KVStore of its own.",
    ),
    refusal(
        "has not been inited|Did you init",
        "A key of the KVStore is used before it is initialized",
        "Call kv.init(key, value) before the first push or pull of that key, on every worker.",
        pattern=r"key -?\d+ has not been inited | doesn't exist\. Did you init\?",
    ),
    refusal(
        "Mixed key types are not allowed",
        "One KVStore is given both integers and strings as keys",
        "Use keys of one type. A Trainer or a Module chooses its own, so give it a KVStore of its own.",
    ),
    advised(
        faults.SHAPE_MISMATCH,
        "The value size cannot be changed|The value size can't be changed",
        "A key of the KVStore gets an array of another size than it was initialized with",
        "Build the same model on every worker, and use one key for one parameter only.",
    ),
    refusal(
        "compile with USE_DIST_KVSTORE=1",
        "This MXNet was built without the distributed KVStore",
        'On one machine, use kvstore="device". Otherwise install a Linux wheel, or build with '
        "USE_DIST_KVSTORE=1.",
    ),
    refusal(
        "compile with USE_NCCL=1",
        "This MXNet was built without NCCL",
        'Use kvstore="device", or install a CUDA wheel for Linux.',
    ),
    refusal(
        "find DMLC_NUM|find DMLC_ROLE|find DMLC_PS_ROOT",
        "A distributed KVStore was started without its launcher's settings",
        "Start the job with MXNet's tools/launch.py, or set DMLC_ROLE, DMLC_NUM_WORKER, DMLC_NUM_SERVER, "
        'DMLC_PS_ROOT_URI and DMLC_PS_ROOT_PORT in each process. On one machine, use kvstore="device".',
        pattern=r'notnull: … find \( "DMLC_[A-Z_]{1,20}" \)',
    ),
    refusal(
        "bind failed",
        "The parameter server cannot listen on its address",
        "End what is left of an earlier run, or choose another DMLC_PS_ROOT_PORT. Check that "
        "DMLC_PS_ROOT_URI is an address of the scheduler's own machine.",
        pattern=r"my_node_\.port \)? != \(? -1 \)? … bind failed",
        confidence="likely",
    ),
    refusal(
        "failed to get ip|there is no socket to node",
        "A process of the distributed job has no address that the others can reach",
        "Set DMLC_INTERFACE to a network interface that all the machines share, or DMLC_NODE_HOST to the "
        "machine's own address. End what is left of an earlier run.",
        pattern=r"empty\(\) :? failed to get ip | there is no socket to node",
        confidence="possible",
    ),
    refusal(
        "Updater needs to be set for async mode|Multiprecision mode can not be set while pushes",
        "The parameter server gets gradients before it has an optimizer",
        "Call kv.set_optimizer before the first push. With dist_async, give the Trainer "
        "update_on_kvstore=True.",
    ),
    refusal(
        "Gradient compression is only supported for|Gradient compression is currently supported for"
        "|Gradient compression for row sparse|does not support gradient compression"
        "|ompression not supported with|ompression not supported in|Unknown type for gradient compression",
        "Gradient compression does not work with this KVStore or these gradients",
        'Leave compression_params out. It needs dense float32 gradients, a KVStore such as "device" or '
        '"dist_sync", and a type such as "2bit".',
    ),
    refusal(
        "does not support sparse storage type|doesn't support ignore_sparse=False"
        "|Only dense input supported for now|PullRowSparse expects row_sparse|BroadcastRowSparse expects row"
        "|storage type for row_sparse_pull|PullRowSparse not supported in|Storage type mismatch detected",
        "The KVStore is given a sparse array where it needs a dense one, or the reverse",
        "Initialize, push and pull each key with one storage type, and read row_sparse values with "
        'row_sparse_pull. The "nccl" KVStore and MXNET_KVSTORE_USETREE take dense arrays only.',
        confidence="likely",
    ),
    refusal(
        "NCCL KVStore supports only single set of devices",
        "The NCCL KVStore is used with more than one set of GPUs",
        'Keep every parameter on the same GPUs, or use kvstore="device".',
    ),
    refusal(
        "No valid binary tree found from root",
        "The KVStore finds no tree among the links of these GPUs",
        "Unset MXNET_KVSTORE_USETREE.",
    ),
)
