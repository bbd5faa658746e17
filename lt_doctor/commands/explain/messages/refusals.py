"""Messages with which MXNet's arrays, autograd, executor and engine refuse what a script asks of them."""

from __future__ import annotations

from ....rules import faults
from .message_pattern import advised, refusal

_CONTEXTS = (
    refusal(
        "live on the same context|operands context mismatch|target context mismatch|must be in global context"
        "|while binding with ctx|Trying to save gradient to|device type do not match specified type"
        "|are expected to be on the same context|was not initialized on context"
        "|ctx() == default_ctx",
        "The arrays of one call are on different devices",
        "Move the data to the model's device with x.as_in_context(ctx), and pass ctx= to initialize and "
        "load_parameters. An array that is made without ctx= is on the CPU.",
    ),
    refusal(
        "Only supports cpu input|sampling only valid on cpu|is not implemented for CPU",
        "An operator has no kernel for the device that its input is on",
        "Copy the input to the other device for this call, with x.as_in_context(ctx).",
    ),
)
_AUTOGRAD = (
    refusal(
        "Cannot differentiate node because it is not in a comp|NDArray is not part of a computation graph",
        "backward() is called on an array that has no recorded graph",
        "Compute the loss inside `with autograd.record():`, from arrays that have gradients. asnumpy() and "
        "nd.array() cut the graph.",
        "To call backward twice on one graph, pass retain_graph=True the first time.",
    ),
    refusal(
        "The any container is empty",
        "backward() meets a part of the graph that an earlier backward() has freed",
        "Pass all the losses to one autograd.backward(losses), or pass retain_graph=True. Detach any state "
        "that is carried from one step to the next.",
        pattern="The any container is empty requested=N5mxnet10Imperative6AGInfoE",
        confidence="likely",
    ),
    refusal(
        "NDArrays that are already in a computational graph|are not supported when recording",
        "An array is changed in place while its graph is recorded",
        "Inside autograd.record(), write x = x + y for x += y, and build a new array with concat or where "
        "instead of assigning to x[i].",
    ),
    refusal(
        "no inputs in computation graph that require gradients|variable because it does not require gradient"
        "|has not been marked as a variable",
        "A gradient is asked of arrays that have none",
        'Call x.attach_grad() before recording, and check that not every parameter has grad_req="null".',
    ),
    refusal(
        "variable because it is unreachable from the outputs",
        "A gradient is asked for a variable that the result does not depend on",
        "Leave that variable out, or use it in the recorded computation.",
    ),
    refusal(
        "is non-differentiable because it didn't register",
        "An operator in the graph has no gradient of this order",
        "Keep it out of the gradient with x.detach() or BlockGrad, or compute its result by other operators.",
    ),
    refusal(
        "CachedOp does not support higher order gradients",
        "A hybridized block cannot give a gradient of a gradient",
        "Call net.hybridize(False) before using create_graph=True.",
    ),
    refusal(
        "the last operator is not Loss function",
        "backward() needs the gradient of an output that is not a loss",
        "Wrap the loss in mx.sym.MakeLoss and the other outputs in mx.sym.BlockGrad, or pass out_grads to "
        "backward.",
    ),
)
_GRAPHS = (
    advised(
        faults.SHAPE_MISMATCH,
        "InferShape pass cannot decide shapes|shape_num_unknown_nodes|shape information of is not enough",
        "MXNet cannot work out every shape in the graph",
        "Give the shape of every input, labels and states included. When you only predict, bind a Module "
        "with label_names=None. infer_shape_partial shows which shapes are unknown.",
        confidence="likely",
    ),
    refusal(
        "InferType pass cannot decide dtypes|dtype_num_unknown_nodes|The type information is not enough",
        "MXNet cannot work out every dtype in the graph",
        "Give each input its dtype, as in mx.sym.var(name, dtype=...), and remove unused inputs.",
        confidence="likely",
    ),
    refusal(
        "InferStorageType pass cannot decide|storage_type_num_unknown_nodes",
        "MXNet cannot work out which arrays of the graph are dense and which are sparse",
        "The message does not say where. Try the step without hybridize(), and with dense arrays. Check "
        "that the loss uses every output of each hybridized block and Custom operator.",
        confidence="possible",
    ),
    refusal(
        "Operator not implemented|Copying ndarray of stype|doesn't support At"
        "|intended only for kDefaultStorage|Copying with different storage type"
        "|serializing ndarray of default storage type",
        "This call does not work with these storage types",
        'Convert the sparse array first, as in x.tostype("default"), if a dense copy fits in memory.',
        pattern=r"Operator not implemented: (?=operator=) | Copying ndarray of stype = \d to stype = \d"
        r"| Storage type \d doesn't support At\(\) | AsArray is intended only for kDefaultStorage"
        r"| Copying with different storage type"
        r"| only allow (?:de)? serializing ndarray of default storage type",
    ),
    refusal(
        "Keyword argument name|cannot find input key|in provided args to optimize_for",
        "An input is given by a name that the graph does not have, or one that it has is left out",
        "Compare the names of the data and the labels with symbol.list_arguments().",
        pattern=r"Keyword argument name … not found | cannot find input key"
        r"| Cannot find arg … in provided args to optimize_for",
    ),
    advised(
        faults.SHAPE_MISMATCH,
        "Inferred shape does not match shared_exec|Shape of unspecifie arg|only allow to change the shape of",
        "A parameter's shape changes with the shape of the input",
        "Make the parameters independent of the batch and of the sequence's length, for example by pooling "
        "before a FullyConnected layer. Every bucket of a BucketingModule shares them.",
    ),
    advised(
        faults.SHAPE_MISMATCH,
        "making a big executor and then down sizing",
        "An executor is reshaped to a larger input than it was bound with",
        "Bind it with the largest input, or pass allow_up_sizing=True to reshape.",
    ),
    advised(
        faults.SHAPE_MISMATCH,
        "target shape size is larger|target shape must have the same size as|more than one dimensions are"
        "|dimension exceeds original shape|One and only one dim can be inferred",
        "An array is reshaped to a shape that does not fit it",
        "Print the array's shape before the call. The new shape needs as many elements, and at most one -1.",
        confidence="likely",
    ),
    advised(
        faults.SHAPE_MISMATCH,
        "must be in range|exceeds shape dimension range|dimension do not match target dimension",
        "An array has another number of axes than an operator needs, or a shape that is still unknown",
        "Print the shapes of the operator's inputs. A range that ends at -1 means an unknown shape: give "
        "the shape of every input, labels included.",
        pattern=r"index = -?\d+ must be in range \[ 0, -?\d+ \) | exceeds shape dimension range"
        r"| dimension do not match target dimension",
        confidence="likely",
    ),
    refusal(
        "Invalid attribute",
        "A variable's shape or dtype is not written as one",
        "Give mx.sym.var a tuple of whole numbers for its shape, and not an array or floats.",
        pattern=r"rshape \[ \w+ \] :? Invalid attribute",
        confidence="likely",
    ),
    advised(
        faults.SHAPE_MISMATCH,
        "requires all data along batch dim to be the same|expects all inputs to have same dimensionality",
        "The samples of one batch have different shapes",
        "Resize or pad them to one shape, or give the DataLoader a batchify_fn that pads.",
    ),
    refusal(
        "node2index_.end|Backward shape inconsistent with|Backward shape/type inconsistent with",
        "MXNet fails a check of its own while it prepares a graph",
        "On a GPU, turn the fusion of operators off with MXNET_USE_FUSION=0.",
        "Or run the block without hybridize(), or on another release of MXNet.",
        confidence="possible",
    ),
    refusal(
        "static_alloc must be True when static_shape is True",
        "hybridize is given static_shape without static_alloc",
        "Call net.hybridize(static_alloc=True, static_shape=True).",
    ),
    refusal(
        "inputs to deferred compute recording must be|must have a deferred compute history"
        "|recording is not supported during deferred compute",
        "A hybridized block does something in forward that MXNet 2.0 cannot trace",
        "Pass each array to forward as an argument, or keep it as a Parameter or a Constant of the block. "
        "Keep autograd.record() outside forward.",
    ),
    refusal(
        "valid values are|Cannot find argument|Invalid Parameter format for|Required parameter",
        "An operator or an iterator is given an argument that it does not take, or lacks one that it needs",
        "The log's line names the argument: compare it with the documentation of this release. Pass numbers "
        "as Python's own, not as arrays.",
        "If a saved model has the argument, load it with the release of MXNet that saved it.",
        pattern=r"Invalid Input: … valid values are | Cannot find argument ' … ', Possible Arguments"
        r"| Invalid Parameter format for … expect | Required parameter … is not presented",
    ),
    refusal(
        "NDArray doesn't match the requested|can't generate TBlob for|MKLDNN doesn't support"
        "|oneDNN doesn't support|Not implemented dimension|could not create a primitive",
        "oneDNN (MKLDNN), which runs this operator on the CPU, cannot take this array",
        "Try it without oneDNN: set MXNET_MKLDNN_ENABLED=0, or MXNET_ONEDNN_ENABLED=0 on MXNet 2.0. If it "
        "still fails, the new message may name a wrong shape.",
        pattern=r"size of NDArray doesn't match the requested (?:MKLDNN|oneDNN) memory"
        r"| can't generate TBlob for (?:MKLDNN|oneDNN) data"
        r"| (?:MKLDNN|oneDNN) doesn't support \d+ dimensions"
        r"| Not implemented dimension \( \d+ \) for (?:MKLDNN|oneDNN) | could not create a primitive",
        confidence="likely",
    ),
)
_BUILDS_AND_SETTINGS = (
    refusal(
        "Build with USE_OPENCV=1|Compile with OpenCV for image|need opencv to process"
        "|Opencv is needed for image",
        "This MXNet was built without OpenCV, which it needs for images",
        "Decode the images with another library, such as Pillow, or build MXNet with USE_OPENCV=1.",
    ),
    refusal(
        "Cannot find Engine",
        "MXNET_ENGINE_TYPE names no engine",
        "Unset it, or set it to ThreadedEnginePerDevice, ThreadedEngine or NaiveEngine.",
    ),
    refusal(
        "Multithread inference only works with NaiveEngine",
        "The C predict API is used from several threads with a threaded engine",
        "Set MXNET_ENGINE_TYPE=NaiveEngine.",
    ),
    refusal(
        "Unknown memory pool strategy|cannot be set to a value|PAGE_SIZE must be a power",
        "A setting of MXNet's memory pool has a value that it does not take",
        "Unset the variable, or correct it. The pool's type is Naive, Round or Unpooled, and its page size "
        "is a power of 2.",
        pattern=r"Unknown memory pool strategy specified"
        r"| MXNET_[A-Z_]{1,50} (?: cannot be set to a value | must be a power of 2)",
    ),
    refusal(
        "duplicate items found in|duplicate items found between",
        "One array is both read and written by a call, or is written twice",
        "Give the call a copy of that array, or an output of its own.",
        pattern="duplicate items found (?:in|between) `? (?:const|mutable)_vars",
        confidence="likely",
    ),
)

MATCHERS = (*_CONTEXTS, *_AUTOGRAD, *_GRAPHS, *_BUILDS_AND_SETTINGS)
