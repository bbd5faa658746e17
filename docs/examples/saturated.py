import mxnet as mx

net = mx.gluon.nn.Dense(1)
net.initialize(mx.init.Constant(0.1))
trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.001})
for step in range(30):
    prices = mx.nd.full((4, 8), 900 if step == 20 else 1)
    with mx.autograd.record():
        loss = -mx.nd.log(1 - net(prices).sigmoid())
    loss.backward()
    trainer.step(4)
