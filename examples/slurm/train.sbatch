#!/bin/bash
#SBATCH --job-name=llama
#SBATCH --nodes=4 --ntasks-per-node=8 --gres=gpu:8
#SBATCH --time=3:00:00
SLURM_HOSTFILE=hosts srun --distribution=arbitrary python train.py
