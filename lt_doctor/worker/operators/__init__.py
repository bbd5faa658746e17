"""What is known of each operator. The doctor reads it too, so it loads neither numpy nor mxnet."""
