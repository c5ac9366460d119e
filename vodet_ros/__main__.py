from vodet_ros.cli.entry import vodet

vodet()
